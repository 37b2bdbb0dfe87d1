-- Wakes the WAL writer whenever a sixteenth of the WAL buffers is unwritten, by committing a transaction
-- that has nothing but an ID. It ends after 0.2 s, or once nobody writes.
do $$
declare
  backlog constant bigint := pg_size_bytes(current_setting('wal_buffers')) / 16;
  deadline constant timestamptz := clock_timestamp() + interval '0.2 s';
  seen pg_lsn;
  idle_naps int := 0;
begin
  while idle_naps < 5 and clock_timestamp() < deadline loop
    idle_naps := case when pg_current_wal_insert_lsn() = seen then idle_naps + 1 else 0 end;
    if pg_current_wal_insert_lsn() - pg_current_wal_lsn() > backlog then
      perform pg_current_xact_id();
      commit;
    end if;
    seen := pg_current_wal_insert_lsn();
    perform pg_sleep(0.001);
  end loop;
end
$$

-- Sets a transaction up for one of several index builds that run at once.
-- $1: the least maintenance_work_mem, in kB, $2: the most parallel workers, or null to leave that alone
select
  set_config('maintenance_work_mem',
    greatest($1, pg_size_bytes(current_setting('maintenance_work_mem')) / 1024)::text, true),
  set_config('max_parallel_maintenance_workers',
    least($2, current_setting('max_parallel_maintenance_workers')::int)::text, true),
  -- Otherwise a killed client's build would run on, and keep its locks.
  case when current_setting('server_version_num')::int >= 140000 and version() like '%linux%'
    then set_config('client_connection_check_interval', '500', true)
  end

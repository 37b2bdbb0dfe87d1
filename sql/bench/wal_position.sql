-- How many bytes of WAL the whole server has written. No parameters.
select (pg_current_wal_insert_lsn() - '0/0')::bigint

-- Sets a transaction up for one of several index builds that run at once.
-- $1: the table, as SQL names it, $2: the most parallel workers, or null to leave that to the server,
-- $3: whether the index is a B-tree
select
  set_config('max_parallel_maintenance_workers', workers::text, true),
  set_config('maintenance_work_mem', case
    -- A sort is fastest in runs that fit the CPU's cache, as long as about one pass merges them. The
    -- memory for that grows with the root of the table's size: 7 MB for 1 GB, and 70 MB for 100 GB.
    when $3 and workers = 0 and current_setting('temp_file_limit') = '-1'
      then greatest(4096, sqrt(pg_relation_size(to_regclass($1))) * 0.22)::int8
    -- The server starts only as many workers as get 32 MB each.
    else greatest(32768 * (workers + 1), pg_size_bytes(current_setting('maintenance_work_mem')) / 1024)
  end::text, true),
  -- Otherwise a killed client's build would run on, and keep its locks.
  case when current_setting('server_version_num')::int >= 140000 and version() like '%linux%'
    then set_config('client_connection_check_interval', '500', true)
  end
from least($2, current_setting('max_parallel_maintenance_workers')::int) as workers

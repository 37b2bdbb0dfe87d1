-- How far the index builds of some server processes have come, added up. Each counts from 0 to 1:
-- the scan is its first half, and writing the sorted entries the second.
-- $1: the processes
select coalesce(sum(case
  when tuples_total > 0 then 0.5 + 0.5 * least(tuples_done::float8 / tuples_total, 1)
  when blocks_total > 0 then 0.5 * least(blocks_done::float8 / blocks_total, 1)
  else 0
end), 0)::float8
from pg_stat_progress_create_index
where pid = any ($1)

-- The partitions of a guarded table that have no guard, since they were added later.
-- $1: the table, as SQL names it
select relid::text
from pg_partition_tree($1::regclass)
where isleaf and not exists (select from pg_trigger where tgrelid = relid and tgname = 'pghaul_guard')

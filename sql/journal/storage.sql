-- The files of a table and its partitions, which TRUNCATE changes, and whether a crash has emptied them.
-- $1: the table's oid
select
  coalesce(array_agg(pg_relation_filenode(oid)), '{}') as files,
  coalesce(bool_and(case when relpersistence = 'u' then pg_relation_size(oid) = 0 else false end), false) as is_reset
from pg_class
where relkind = 'r' and (oid = $1 or oid in (select relid from pg_partition_tree($1)))

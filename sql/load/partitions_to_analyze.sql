-- A partitioned table's parts, itself first and then the largest, if the role may lock every one.
-- $1: the table's oid
with parts as (
  select c.oid, n.nspname, c.relname, tree.isleaf, tree.level,
    c.relkind in ('r', 'p') and has_table_privilege(c.oid, 'UPDATE, DELETE, TRUNCATE')
      and has_schema_privilege(n.oid, 'USAGE') as may_lock
  from pg_partition_tree($1::oid::regclass) tree
  join pg_class c on c.oid = tree.relid
  join pg_namespace n on n.oid = c.relnamespace
)
select nspname::text as schema, relname::text as name, isleaf as is_leaf
from parts
where not exists (select from parts where not may_lock)
order by isleaf, pg_relation_size(oid) desc, level

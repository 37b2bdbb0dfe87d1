-- A table and its partitions, parents first, each with the constraints and indexes that it doesn't inherit.
-- $1: the table's oid
with tree as (
  select $1 as oid, null::oid as parent, 0 as level
  union all
  select relid, parentrelid, level from pg_partition_tree($1) where level > 0
)
select
  c.oid,
  tree.parent,
  pg_get_expr(c.relpartbound, c.oid) as bound,
  pg_get_partkeydef(c.oid) as partition_key,
  c.relpersistence = 'u' as is_unlogged,
  array(
    select format('%I = %L', option_name, option_value)
    from pg_options_to_table(c.reloptions) where option_name <> 'autovacuum_enabled'
  ) as options,
  array(
    -- Only a check can keep its name: an index's must be unique in the schema.
    select case when contype = 'c' then format('CONSTRAINT %I ', conname) else '' end || pg_get_constraintdef(k.oid)
    from pg_constraint k
    where conrelid = c.oid and contype in ('c', 'p', 'u', 'x')
      and (tree.level = 0 or coninhcount = 0 and conparentid = 0)
    order by k.oid
  ) as constraints,
  coalesce(indexes.are_unique, '{}') as indexes_are_unique,
  coalesce(indexes.definitions, '{}') as index_definitions,
  case when c.relkind = 'r' then pg_relation_size(c.oid) else 0 end as bytes
from tree
join pg_class c on c.oid = tree.oid
join pg_namespace n on n.oid = c.relnamespace
cross join lateral (
  select
    array_agg(x.indisunique order by i.oid) as are_unique,
    -- From USING on
    array_agg(substr(pg_get_indexdef(i.oid), 1 + length(format(
      'CREATE %sINDEX %I ON %s%I.%I ', case when x.indisunique then 'UNIQUE ' end, i.relname,
      case when i.relkind = 'I' then 'ONLY ' end, n.nspname, c.relname
    ))) order by i.oid) as definitions
  from pg_index x
  join pg_class i on i.oid = x.indexrelid
  where x.indrelid = c.oid and x.indisready and (tree.level = 0 or not i.relispartition)
    and not exists (select from pg_constraint where conindid = i.oid and conrelid = c.oid and contype <> 'f')
) indexes
order by tree.level, c.oid

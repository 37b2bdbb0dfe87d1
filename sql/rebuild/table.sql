-- What decides whether a table's indexes are worth dropping, and whether a load could be undone.
-- $1: the table's oid
with tree as (
  select c.* from pg_class c where c.oid = $1 or c.oid in (select relid from pg_partition_tree($1))
)
select
  (select coalesce(sum(pg_relation_size(oid)), 0)::int8 from tree where relkind = 'r') as bytes,
  exists (select from pg_trigger where tgrelid in (select oid from tree) and tgname = 'pghaul_guard') as is_guarded,
  case
    when not has_table_privilege($1, 'truncate') or not has_table_privilege($1, 'select')
      or exists (select from tree where not has_table_privilege(oid, 'trigger'))
      then 'the role lacks a right to the table'
    when exists (
      select from pg_constraint
      where confrelid in (select oid from tree) and conrelid not in (select oid from tree)
    ) then 'other tables refer to the table'
    when exists (
      select from pg_trigger where tgrelid in (select oid from tree) and not tgisinternal and tgenabled <> 'D'
        and tgtype & (4 | 32) <> 0 -- on insert or truncate
    ) then 'the table has triggers'
    when exists (select from tree where relkind = 'f') then 'the table has foreign partitions'
    when exists (select from pg_inherits where inhrelid = $1) then 'the table is part of another'
    when exists (select from pg_inherits, tree where inhparent = tree.oid and relkind = 'r')
      then 'other tables inherit from the table'
    when exists (select from pg_subscription_rel where srrelid in (select oid from tree))
      then 'a subscription writes to the table'
    when row_security_active($1) then 'row-level security applies'
  end as why_no_undo,
  array(select oid::regclass::text from tree where relkind in ('r', 'p')) as tables

-- How to drop and restore each foreign key of a table and its partitions. See indexes.sql on search_path.
-- $1: the table's oid
with recursive tree as (
  select relid::oid from pg_partition_tree($1) union select $1
), family (root, member) as (
  select oid, oid from pg_constraint where contype = 'f' and conparentid = 0 and conrelid in (select relid from tree)
  union all
  select root, child.oid from family join pg_constraint child on child.conparentid = member
)
select
  con.conname::text as name, con.conrelid::regclass::text as table_sql,
  format('ALTER TABLE %s DROP CONSTRAINT %I', con.conrelid::regclass, con.conname) as drop_sql,
  format('ALTER TABLE %s ADD CONSTRAINT %I %s', con.conrelid::regclass, con.conname, pg_get_constraintdef(con.oid))
    || coalesce(
      format('; COMMENT ON CONSTRAINT %I ON %s IS ', con.conname, con.conrelid::regclass)
        || quote_literal(obj_description(con.oid, 'pg_constraint')),
      ''
    ) as constraint_sql,
  case
    when not con.convalidated then 'it is not validated'
    when con.confrelid in (select relid from tree) then 'it refers to the table itself'
    when exists (
      select from family join pg_trigger on tgconstraint = member where root = con.oid and tgenabled <> 'O'
    ) then 'its triggers have been switched'
    when exists (
      select from family join pg_constraint child on child.oid = member
      where root = con.oid and member <> root and child.confrelid = con.confrelid
        and (child.conname <> con.conname or obj_description(member, 'pg_constraint') is not null)
    ) then 'a partition has its own name or comment for it'
  end as why_kept
from pg_constraint con
where con.oid in (select root from family)
order by table_sql, name

-- What stands in the way of emptying a table with TRUNCATE.
-- $1: the table's oid, $2: the oids of all the tables that are emptied with it, and its own
with emptied as (
  select own as whole, own as part from unnest($2) as own
  union select own, relid from unnest($2) as own, pg_partition_tree(own)
)
select
  -- Without a count of the old rows, --max-delete could guard nothing.
  has_table_privilege($1, 'truncate') and has_any_column_privilege($1, 'select') as may_replace,
  exists (select from pg_inherits join pg_class c on c.oid = inhparent where inhparent = $1 and relkind = 'r') as has_heirs,
  (
    select min(conrelid::regclass::text) from pg_constraint
    where contype = 'f' and confrelid in (select part from emptied where whole = $1)
      and conrelid not in (select part from emptied)
  ) as referrer

-- What stands in the way of emptying a table with TRUNCATE.
-- $1: the table's oid, $2: the oids of all the tables that are emptied with it, and its own
with emptied as (
  select own as whole, own as part from unnest($2) as own
  union select own, relid from unnest($2) as own, pg_partition_tree(own)
)
select
  has_table_privilege($1, 'truncate') as may_truncate,
  has_any_column_privilege($1, 'select') as may_count,
  (
    select min(conrelid::regclass::text) from pg_constraint
    where contype = 'f' and confrelid in (select part from emptied where whole = $1)
      and conrelid not in (select part from emptied)
  ) as referrer

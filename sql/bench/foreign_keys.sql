-- A table's foreign keys, but for those on a column whose default may differ from one load to the next.
-- $1: the table's oid
-- $2: the columns that the input fills
select key.columns, k.condeferred as is_deferred
from pg_constraint k
cross join lateral (
  select
    array_agg(distinct a.attname::text) as columns,
    bool_and(a.attname = any ($2) or not (a.atthasdef or a.attnotnull)) as is_steady
  from pg_attribute a
  where a.attrelid = k.conrelid and a.attnum = any (k.conkey)
) key
where k.conrelid = $1 and k.contype = 'f' and key.is_steady
  -- A key to a partitioned table has a child for each partition.
  and not exists (select from pg_constraint parent where parent.oid = k.conparentid and parent.conrelid = $1)
order by k.oid

-- The reports that a partitioned inventory table holds. They are known by their bounds, which
-- survive any dump and any renaming.
-- $1: the table's name, as SQL reads it
select bound[1] as bucket, (extract(epoch from bound[2]::timestamptz) * 1000)::bigint as milliseconds,
  n.nspname::text as schema, c.relname::text as name, obj_description(c.oid, 'pg_class') as comment
from pg_inherits i
join pg_class c on c.oid = i.inhrelid
join pg_namespace n on n.oid = c.relnamespace
cross join regexp_match(
  pg_get_expr(c.relpartbound, c.oid), $$^FOR VALUES FROM \('([^']*)', '([^']*)'\) TO \('\1', '$$
) as bound
where i.inhparent = to_regclass($1) and bound is not null

-- An inventory table, if it exists. It works on a standby, and needs no right to write.
-- $1: the table's name, as SQL reads it
select n.nspname::text as schema, c.relname::text as name, pg_get_userbyid(c.relowner)::text as owner,
  pg_has_role(c.relowner, 'usage') as is_owner,
  coalesce(pg_get_partkeydef(c.oid) = 'RANGE (bucket, report_date)', false) as has_report_partitions,
  array(
    select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
  ) as columns
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
where c.oid = to_regclass($1)

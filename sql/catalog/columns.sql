-- The columns of a table, in order.
-- $1: the table's name, as the user wrote it
select
  a.attname::text as name,
  a.atttypid as type_oid,
  a.atttypmod as typmod,
  format_type(a.atttypid, a.atttypmod) as type_sql,
  a.attnotnull as not_null,
  a.atthasdef or a.attidentity <> ''
    or (select typdefaultbin is not null from pg_type where oid = a.atttypid) as has_default,
  a.attgenerated <> '' as generated,
  a.atthasdef or a.attidentity <> '' or a.attinhcount > 0 as may_have_sequence,
  has_column_privilege(a.attrelid, a.attnum, 'insert') as may_insert
from pg_attribute a
where a.attrelid = to_regclass($1) and a.attnum > 0 and not a.attisdropped
order by a.attnum

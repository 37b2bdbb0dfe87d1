-- The columns of a schema's tables. A schema without tables gives one row of NULLs, and a missing one none.
-- $1: the schema's name
select class.relname::text, attribute.attname::text, pg_catalog.format_type(attribute.atttypid, null)
from pg_catalog.pg_namespace as namespace
left join pg_catalog.pg_class as class on class.relnamespace = namespace.oid and class.relkind in ('r', 'p')
left join pg_catalog.pg_attribute as attribute
  on attribute.attrelid = class.oid and attribute.attnum > 0 and not attribute.attisdropped
where namespace.nspname = $1

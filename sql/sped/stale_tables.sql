-- Those of the role's tables whose statistics are stale by autovacuum's defaults, most changed first.
-- $1: the schema's name
-- $2: the tables' names
-- $3: how many rows were written to each
select changed.name
from rows from (pg_catalog.unnest($2), pg_catalog.unnest($3)) as changed (name, written)
join pg_catalog.pg_class as class on class.relname = changed.name
join pg_catalog.pg_namespace as namespace on namespace.oid = class.relnamespace and namespace.nspname = $1
where changed.written > 50 + class.reltuples / 10 and pg_catalog.pg_has_role(class.relowner, 'usage')
order by changed.written desc

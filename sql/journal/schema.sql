-- Whether this role may create tables in a schema or, if that is missing, create the schema.
-- $1: the schema's name
select
  n.oid is not null as is_there,
  coalesce(
    has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage'),
    has_database_privilege(current_database(), 'create')
  ) as may_create
from (select) as one
left join pg_namespace n on n.nspname = $1

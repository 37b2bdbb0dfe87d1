-- Where CREATE TABLE would put a name, and whether the role may create it there.
-- $1: the name, as the user wrote it
select
  wanted.schema::text, wanted.name::text,
  (select has_schema_privilege(oid, 'create') from pg_namespace where nspname = wanted.schema) as may_create,
  current_user::text as role
from (
  select coalesce(parts[cardinality(parts) - 1]::name, current_schema()) as schema, parts[cardinality(parts)]::name as name
  from parse_ident($1) as parts
) wanted

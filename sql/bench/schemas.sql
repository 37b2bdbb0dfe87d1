-- The schemas that could hold the scratch table: the table's own, then those of search_path.
-- $1: the table's schema, or NULL
-- $2: the only schema to consider, or NULL
select n.nspname::text as schema
from pg_namespace n
where case
    when $2 is null then n.nspname = $1 or n.nspname = any (current_schemas(false))
    else n.nspname = $2
  end
  and n.nspname !~ '^pg_'
  and has_schema_privilege(n.oid, 'create') and has_schema_privilege(n.oid, 'usage')
order by n.nspname = $1 desc, array_position(current_schemas(false), n.nspname)

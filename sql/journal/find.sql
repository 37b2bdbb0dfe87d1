-- This role's journals, the oldest first. Tables that another role owns are never trusted. No parameters.
select n.nspname::text as schema, parts[1]::int as format, parts[2] as suffix
from pg_class c
join pg_namespace n on n.oid = c.relnamespace,
  regexp_match(c.relname, '^pghaul_v([0-9]{1,4})_runs_([0-9a-f]{8})$') as parts
where c.relname >= 'pghaul_v' and c.relname < 'pghaul_w' and c.relkind = 'r' and parts is not null
  and c.relowner = (select oid from pg_roles where rolname = current_user)
  and has_schema_privilege(n.oid, 'usage')
order by c.oid

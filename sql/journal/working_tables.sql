-- Tables that this role's --create was filling when it died. One that anybody has locked is in use. No parameters.
select n.nspname::text as schema, c.relname::text as name
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
where c.relname ~ '^pghaul_new_[0-9a-f]{16}$' and pg_has_role(c.relowner, 'usage')
  and obj_description(c.oid, 'pg_class') like 'pghaul is filling this table%'
  and not exists (
    select from pg_locks l
    where l.relation = c.oid and l.database = (select oid from pg_database where datname = current_database())
  )

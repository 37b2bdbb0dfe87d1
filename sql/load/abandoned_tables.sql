-- Tables that this role's --create was filling when it died. One that anybody has locked is in use.
-- $1: the comment that marks them
select n.nspname::text as schema, c.relname::text as name
from pg_description d
join pg_class c on c.oid = d.objoid and d.classoid = 'pg_class'::regclass and d.objsubid = 0
join pg_namespace n on n.oid = c.relnamespace
where d.description = $1 and c.relname ~ '^pghaul_new_[0-9a-f]{16}$' and pg_has_role(c.relowner, 'usage')
  and not exists (
    select from pg_locks l
    where l.relation = c.oid and l.database = (select oid from pg_database where datname = current_database())
  )

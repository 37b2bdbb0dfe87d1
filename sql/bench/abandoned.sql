-- Scratch tables whose run has ended. A live run holds the advisory lock whose key is in their names.
-- $1: the comment that marks them
with marked as materialized (
  select n.nspname::text as schema, c.relname::text as name
  from pg_description d
  join pg_class c on c.oid = d.objoid and d.classoid = 'pg_class'::regclass and d.objsubid = 0
  join pg_namespace n on n.oid = c.relnamespace
  where d.description = $1 and c.relname ~ '^pghaul_bench_[0-9a-f]{16}(_f[0-9]+)?$'
    and c.relpersistence <> 't' and pg_get_userbyid(c.relowner) = current_user
)
select schema, name
from marked
where pg_try_advisory_xact_lock(('x' || substr(name, 14, 16))::bit(64)::bigint)

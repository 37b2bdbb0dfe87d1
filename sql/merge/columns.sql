-- What a merge must know about each column, in order. Domains are traced to their base type.
-- $1: the table
with recursive typed as (
  select attnum, atttypid as type, atttypmod as typmod
  from pg_attribute
  where attrelid = $1 and attnum > 0 and not attisdropped
  union all
  select attnum, typbasetype, typtypmod
  from typed join pg_type on pg_type.oid = type and typtype = 'd'
)
select
  a.attname::text as name,
  a.attnum as number,
  format_type(t.oid, typed.typmod) as base_type,
  t.oid <> a.atttypid as is_domain,
  t.typname = 'citext' as is_citext,
  a.attnotnull as not_null,
  a.attidentity = 'a' as is_always_identity,
  (select format('%s.%I', collnamespace::regnamespace, collname) from pg_collation where oid = a.attcollation)
    as collation,
  coalesce((select collisdeterministic from pg_collation where oid = a.attcollation), true) as is_deterministic,
  -- An extension's operator need not be on the search path.
  coalesce(
    (select oprnamespace::regnamespace::text from pg_operator
     where (oprname, oprleft, oprright, oprnamespace) = ('=', t.oid, t.oid, t.typnamespace)),
    'pg_catalog'
  ) as equality_schema
from typed
  join pg_attribute a on a.attrelid = $1 and a.attnum = typed.attnum
  join pg_type t on t.oid = typed.type and t.typtype <> 'd'
order by a.attnum

-- The sequences that fill a table's columns: identities, and defaults that are one call of nextval.
-- A partition's rows share the identity of its ancestors.
-- $1: the table's oid
with used as (
  select d.refobjid as owner, d.refobjsubid as attnum, d.objid as sequence, true as is_identity
  from pg_depend d
  where d.classid = 'pg_class'::regclass and d.refclassid = 'pg_class'::regclass
    and d.refobjid = any (array(select relid::oid from pg_partition_ancestors($1)) || $1) and d.deptype = 'i'
  union
  select def.adrelid, def.adnum, d.refobjid, false
  from pg_attrdef def
  join pg_depend d
    on d.classid = 'pg_attrdef'::regclass and d.objid = def.oid and d.refclassid = 'pg_class'::regclass
  where def.adrelid = $1 and pg_get_expr(def.adbin, def.adrelid) ~ '^nextval\(.*::regclass\)$'
)
select
  a.attname::text as column_name,
  n.nspname::text as schema,
  c.relname::text as name,
  s.seqincrement as increment,
  case when s.seqincrement > 0 then s.seqmax else s.seqmin end as last_possible,
  used.is_identity or has_sequence_privilege(s.seqrelid, 'usage, update') as may_use,
  has_sequence_privilege(s.seqrelid, 'update') and has_sequence_privilege(s.seqrelid, 'select') as may_set
from used
join pg_sequence s on s.seqrelid = used.sequence
join pg_class c on c.oid = s.seqrelid
join pg_namespace n on n.oid = c.relnamespace
join pg_attribute a on a.attrelid = used.owner and a.attnum = used.attnum
order by a.attnum

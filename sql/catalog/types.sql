-- The given types, and every type that they are made of.
-- $1: type oids
with recursive described as not materialized (
  select
    t.oid, t.typname::text as name, t.typtype::text as kind, t.typtypmod as typmod,
    t.typinput = 'array_in'::regproc as is_array,
    case
      when t.typtype = 'd' then array[t.typbasetype]
      when t.typinput = 'array_in'::regproc then array[t.typelem]
      when t.typtype = 'c' then
        array(select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped)
      -- Through to_jsonb, since version 13 has no rngmultitypid.
      when t.typtype in ('r', 'm') then
        array(select rngsubtype from pg_range r where t.oid in (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid))
      else '{}'
    end as parts,
    array(select enumlabel::text from pg_enum where enumtypid = t.oid) as labels
  from pg_type t
), reached as (
  select * from described where oid = any ($1)
  union
  select d.* from reached r join described d on d.oid = any (r.parts)
)
select * from reached

-- What it takes to copy a table's columns. CREATE TABLE (LIKE) would need the right to read the
-- table, and would share its sequences.
-- $1: the table's oid
select
  a.attname::text as name,
  format_type(a.atttypid, a.atttypmod)
    || case when a.attcollation <> t.typcollation then ' COLLATE ' || a.attcollation::regcollation else '' end
    as type_sql,
  t.typcategory::text as category,
  'uuid'::regtype in (t.oid, t.typbasetype) as is_uuid,
  a.attnotnull as not_null,
  case a.attgenerated when 's' then 'STORED' when 'v' then 'VIRTUAL' end as generated,
  -- The default, cut at each call of nextval. An identity is one such call.
  case
    when a.attidentity <> '' then array['', '']
    else regexp_split_to_array(pg_get_expr(def.tree, a.attrelid), $$nextval[(]'([^']|'')*'::regclass[)]$$)
  end as default_pieces,
  exists (
    select
    from regexp_matches(def.tree::text, 'funcid ([0-9]+)', 'g') called (id)
    join pg_proc p on p.oid = called.id[1]::oid
    join pg_language l on l.oid = p.prolang
    where l.lanname not in ('c', 'internal') and (p.provolatile = 'v' or p.prosrc ~* 'nextval')
  ) as default_may_write,
  case when a.attstorage <> t.typstorage then
    case a.attstorage when 'p' then 'PLAIN' when 'e' then 'EXTERNAL' when 'm' then 'MAIN' else 'EXTENDED' end
  end as storage,
  -- Version 13 has no such column.
  case to_jsonb(a) ->> 'attcompression' when 'l' then 'lz4' when 'p' then 'pglz' end as compression,
  coalesce(seq.options, '') as sequence_options
from pg_attribute a
join pg_type t on t.oid = a.atttypid
left join pg_attrdef ad on ad.adrelid = a.attrelid and ad.adnum = a.attnum
cross join lateral (select coalesce(ad.adbin, t.typdefaultbin) as tree) def
left join lateral (
  -- It starts where the original stands, since partitions and checks may count on that.
  select format(
    'INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s START %s',
    s.seqincrement, s.seqmin, s.seqmax, s.seqcache, case when s.seqcycle then 'CYCLE' end,
    coalesce(
      case when has_sequence_privilege(s.seqrelid, 'select, usage') then pg_sequence_last_value(s.seqrelid) end,
      s.seqstart
    )
  ) as options
  from pg_depend d
  join pg_sequence s on s.seqrelid = case d.deptype when 'i' then d.objid else d.refobjid end
  where d.refclassid = 'pg_class'::regclass and (
    d.classid = 'pg_attrdef'::regclass and d.objid = ad.oid
    or d.classid = 'pg_class'::regclass and d.deptype = 'i' and (d.refobjid, d.refobjsubid) = (a.attrelid, a.attnum)
  )
  limit 1
) seq on true
where a.attrelid = $1 and a.attnum > 0 and not a.attisdropped
order by a.attnum

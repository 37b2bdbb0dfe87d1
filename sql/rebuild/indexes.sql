-- How to drop and restore each index of a table and its partitions, the deepest partitions first.
-- An index on a partitioned table is made last, and then adopts the finished ones below it.
-- Run it with only pg_catalog in search_path, so that the definitions name everything in full.
-- $1: the table's oid
with tree as (
  select relid::oid, level from pg_partition_tree($1) union select $1, 0
), indexes as (
  select
    i.*, c.relname, c.relkind = 'I' as is_parent, c.reloptions, c.reltablespace, am.amname, tree.level,
    t.relnamespace, t.relowner, t.relreplident,
    coalesce(pg_partition_root(i.indexrelid)::oid, i.indexrelid) as root,
    i.indexrelid::regclass::text as index_sql, i.indrelid::regclass::text as table_sql,
    con.oid as constraint_oid, con.contype,
    concat(
      case when con.condeferrable then ' DEFERRABLE' end, case when con.condeferred then ' INITIALLY DEFERRED' end
    ) as deferral,
    format('SET LOCAL default_tablespace = %L; ', coalesce(space.spcname, '')) as in_tablespace,
    format('CREATE %sINDEX %I ON ', case when i.indisunique then 'UNIQUE ' end, c.relname) as lead,
    concat_ws(' ', i.indrelid, c.relam, i.indisunique, i.indkey, i.indclass, pg_get_expr(i.indexprs, i.indrelid),
      pg_get_expr(i.indpred, i.indrelid)) as likeness
  from tree
  join pg_index i on i.indrelid = tree.relid
  join pg_class c on c.oid = i.indexrelid
  join pg_class t on t.oid = i.indrelid
  join pg_am am on am.oid = c.relam
  left join pg_tablespace space on space.oid = c.reltablespace
  left join pg_constraint con
    on con.conindid = i.indexrelid and con.conrelid = i.indrelid and con.contype in ('p', 'u', 'x')
)
select
  root, (select relname::text from pg_class where oid = root) as root_name,
  indexrelid = root as is_root, is_parent, relname::text as name, table_sql,
  indisunique or indisexclusion as is_unique,
  case when contype is null then format('DROP INDEX %s', index_sql)
    else format('ALTER TABLE %s DROP CONSTRAINT %I', table_sql, relname)
  end as drop_sql,
  in_tablespace || case
    when is_parent and contype is null then lead || substr(pg_get_indexdef(indexrelid), length(lead || 'ONLY ') + 1)
    when not is_parent and not indisexclusion then pg_get_indexdef(indexrelid)
  end as index_sql,
  in_tablespace
    || format('ALTER TABLE %s%s ADD CONSTRAINT %I ', case when not is_parent then 'ONLY ' end, table_sql, relname)
    || case
      when contype = 'x' then pg_get_constraintdef(constraint_oid)
      when is_parent or indisexclusion then
        regexp_replace(pg_get_constraintdef(constraint_oid), deferral || '$', '')
        || coalesce(' WITH (' || (
          select string_agg(format('%I=%L', option_name, option_value), ', ') from pg_options_to_table(reloptions)
        ) || ')', '') || deferral
      when contype = 'p' then format('PRIMARY KEY USING INDEX %I', relname) || deferral
      when contype = 'u' then format('UNIQUE USING INDEX %I', relname) || deferral
    end as constraint_sql,
  concat_ws('; ',
    format('COMMENT ON INDEX %s IS ', index_sql) || quote_literal(obj_description(indexrelid, 'pg_class')),
    format('COMMENT ON CONSTRAINT %I ON %s IS ', relname, table_sql)
      || quote_literal(obj_description(constraint_oid, 'pg_constraint')),
    case when indisclustered then format('ALTER TABLE %s CLUSTER ON %I', table_sql, relname) end,
    case when indisreplident then format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', table_sql, relname) end,
    (
      select string_agg(format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index_sql, attnum, attstattarget), '; ')
      from pg_attribute where attrelid = indexrelid and attstattarget >= 0
    )
  ) as marks_sql,
  case when indisunique then (
    select format(
      'SELECT %L || ROW(%2$s)::text FROM %3$s WHERE ROW(%2$s) IS NOT NULL AND (%4$s) GROUP BY %2$s '
        'HAVING count(*) > 1 ORDER BY %2$s LIMIT 11',
      '(' || keys || ')=', keys, table_sql, coalesce(pg_get_expr(indpred, indrelid), 'true')
    )
    from (select string_agg(pg_get_indexdef(indexrelid, n, false), ', ' order by n) from generate_series(1, indnkeyatts) n) as k (keys)
  ) end as duplicates_sql,
  -- A build is sure only for plain columns whose entries can't outgrow a third of a page.
  indisunique or indisexclusion or indexprs is not null or indpred is not null
    or amname not in ('btree', 'brin', 'hash')
    or exists (select from unnest(indclass::oid[]) as class where class >= 16384)
    or (
      select sum(case
        when a.attlen > 0 then a.attlen + 8
        when a.atttypid in ('varchar'::regtype, 'bpchar'::regtype) and a.atttypmod > 0 then a.atttypmod::int8 * 4
        when a.atttypid = 'numeric'::regtype and a.atttypmod > 0 then (a.atttypmod >> 16) + 16
        when a.atttypid = 'text'::regtype and amname = 'hash' then 8
        else 100000
      end) > 2000
      from pg_attribute a where a.attrelid = indrelid and a.attnum = any (indkey::int2[])
    ) as can_fail,
  case
    when not pg_has_role(relowner, 'usage') then 'the role does not own ' || table_sql
    when not has_schema_privilege(relnamespace, 'create') or not has_schema_privilege(relnamespace, 'usage')
      then 'the role could not create it again in schema ' || relnamespace::regnamespace::text
    when reltablespace <> 0 and not has_tablespace_privilege(reltablespace, 'create')
      then 'the role could not create it again in its tablespace'
    when not indisvalid then 'it is not valid'
    when root not in (select indexrelid from indexes) then 'it is part of an index on the parent table'
    when exists (
      select from pg_depend where classid = 'pg_class'::regclass and objid = indexrelid and deptype in ('e', 'x')
    ) then 'it belongs to an extension'
    when (indisreplident or indisprimary and relreplident = 'd') and exists (
      select from pg_publication_tables p
      join pg_namespace n on n.nspname = p.schemaname
      join pg_class c on c.relnamespace = n.oid and c.relname = p.tablename
      where c.oid in (select relid from tree) or c.oid in (select relid from pg_partition_ancestors($1))
    ) then 'it is the replica identity of a published table'
    when indexrelid <> root and count(*) over (partition by likeness) > 1
      then 'a partition has another index like it'
  end as why_kept
from indexes
order by level desc, indexes.index_sql

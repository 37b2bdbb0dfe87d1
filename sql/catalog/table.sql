-- What a load must know about a table and its partitions. No row if there is no such relation.
-- $1: the name, as the user wrote it
with target as (
  select c.*, array(select relid::oid from pg_partition_tree(c.oid)) || c.oid as tree
  from pg_class c
  where c.oid = to_regclass($1)
)
select
  t.oid,
  (select nspname::text from pg_namespace where oid = t.relnamespace) as schema,
  t.relname::text as name,
  t.relkind::text as kind,
  pg_has_role(t.relowner, 'usage') as is_owner,
  -- 8 is the bit for INSERT
  case t.relkind when 'v' then pg_relation_is_updatable(t.oid, true) & 8 <> 0 else true end as takes_rows,
  row_security_active(t.oid) as row_security,
  pg_is_in_recovery() or current_setting('transaction_read_only')::bool as is_read_only,
  current_user::text as role,
  parts.*,
  triggers.*,
  constraints.*,
  indexes.*
from target t,
  lateral (
    select
      coalesce(bool_or(relkind = 'f'), false) as has_foreign_parts,
      coalesce(sum(greatest(reltuples, 0)) filter (where relkind = 'r'), 0)::int8 as estimated_rows
    from pg_class where oid = any (t.tree)
  ) parts,
  lateral (
    -- tgtype bits: 1 for each row, 4 on insert
    select
      count(*) > 0 as has_triggers,
      coalesce(bool_or(tgtype & 1 = 0), false) as has_statement_triggers
    from pg_trigger
    where tgrelid = any (t.tree) and not tgisinternal and tgenabled <> 'D' and tgtype & 4 <> 0
      and tgname <> 'pghaul_guard' -- left by an index rebuild that is to be continued
  ) triggers,
  lateral (
    select
      coalesce(bool_or(contype = 'f' or condeferrable), false) as has_late_checks,
      coalesce(bool_or(contype = 'f' and confrelid = any (t.tree)), false) as references_itself
    from pg_constraint where conrelid = any (t.tree)
  ) constraints,
  lateral (
    select
      count(*) > 0 as has_indexes,
      coalesce(bool_or(indisunique or indisexclusion), false) as has_unique_index
    from pg_index where indrelid = any (t.tree)
  ) indexes

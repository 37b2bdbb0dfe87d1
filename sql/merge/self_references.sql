-- A table's foreign keys to itself, each as a condition under which pghaul_child refers to a row.
-- $1: the table
select
  (select string_agg(format('pghaul_child.%I = %I.%I', child.attname, t.relname, parent.attname), ' and ')
   from unnest(conkey, confkey) as pair (child_number, parent_number)
     join pg_attribute child on child.attrelid = $1 and child.attnum = child_number
     join pg_attribute parent on parent.attrelid = $1 and parent.attnum = parent_number) as refers,
  confdeltype in ('c', 'n', 'd') as has_action
from pg_constraint join pg_class t on t.oid = conrelid
where contype = 'f' and conrelid = $1 and confrelid = $1

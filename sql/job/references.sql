-- Which of a job's tables have a foreign key to which, as positions in the list, from 1.
-- $1: the tables' names, as the user wrote them
with named as (
  select position::int, coalesce(pg_partition_root(to_regclass(name)), to_regclass(name)) as root
  from unnest($1) with ordinality as names (name, position)
)
select distinct child.position as child, parent.position as parent, c.condeferrable as is_deferrable
from pg_constraint c
join named child on child.root = coalesce(pg_partition_root(c.conrelid), c.conrelid)
join named parent on parent.root = coalesce(pg_partition_root(c.confrelid), c.confrelid)
where c.contype = 'f' and child.root <> parent.root

-- Whether a table or one of its partitions has a foreign key to another table or one of its partitions.
-- $1: the first table's oid, $2: the other's
select exists (
  select from pg_constraint
  where contype = 'f'
    and (conrelid = $1 or conrelid in (select relid from pg_partition_tree($1)))
    and (confrelid = $2 or confrelid in (select relid from pg_partition_tree($2)))
)

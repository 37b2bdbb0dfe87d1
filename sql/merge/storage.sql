-- How large a table is, and how it can be read.
-- $1: the table
select
  coalesce(sum(pg_relation_size(part)), 0)::int8 as bytes,
  coalesce(max(pg_relation_size(part)), 0) / current_setting('block_size')::int8 as most_pages,
  has_table_privilege($1, 'select') as may_read_ctid,
  -- No index spans the children of plain inheritance.
  exists (
    select from pg_inherits join pg_class on pg_class.oid = inhparent where inhparent = $1 and relkind = 'r'
  ) as has_heirs
from (select relid::oid from pg_partition_tree($1) union select $1) as tree (part)

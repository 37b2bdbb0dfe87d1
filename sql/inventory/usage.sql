-- Objects and bytes by folder and storage class.
-- {objects}: the chosen reports, with every column that is read here
-- $1: the start of the keys to count
-- $2: a pattern for the folders that are kept after that start
-- $3: the most rows to give
select bucket::text, $1 || substring(substr(key, length($1) + 1) from $2) collate "C" as prefix,
  storage_class::text,
  count(*) filter (where is_latest is not false and is_delete_marker is not true) as objects,
  coalesce(sum(size) filter (where is_latest is not false and is_delete_marker is not true), 0)::bigint as bytes,
  count(*) filter (where not is_latest and is_delete_marker is not true) as old_versions,
  coalesce(sum(size) filter (where not is_latest and is_delete_marker is not true), 0)::bigint as old_version_bytes,
  count(*) filter (where is_delete_marker) as delete_markers
from {objects}
where starts_with(key, $1)
group by 1, 2, 3
order by 1, 2, 3
limit $3

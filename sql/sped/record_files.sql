-- Records files. One that is loaded again keeps its id.
-- $1: a JSON array with an object for each, whose keys are the columns
insert into {schema}.files (id, name, hash, filer, filer_name, uf, ie, period_start, period_end, version,
  is_replacement, encoding, records, record_types, superseded_by)
select id, name, hash, filer, filer_name, uf, ie, period_start, period_end, version,
  is_replacement, encoding, records, record_types, superseded_by
from pg_catalog.json_populate_recordset(null::{schema}.files, $1::json)
on conflict (id) do update
set name = excluded.name, record_types = excluded.record_types, superseded_by = excluded.superseded_by,
  loaded_at = excluded.loaded_at

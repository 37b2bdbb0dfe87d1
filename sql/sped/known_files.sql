-- The files of some filers and periods, with those of their record types whose tables still exist.
-- $1: a JSON array of objects with filer, uf, ie, period_start and period_end
-- $2: the schema's name
select wanted.position::int, id, name, hash, is_replacement, superseded_by is null,
  array(select code from pg_catalog.unnest(record_types) as code
        where pg_catalog.to_regclass(pg_catalog.format('%I.%I', $2, 'reg_' || lower(code))) is not null)
from rows from (
  pg_catalog.json_to_recordset($1::json) as (filer text, uf text, ie text, period_start date, period_end date)
) with ordinality as wanted (filer, uf, ie, period_start, period_end, position)
join {schema}.files using (filer, period_start, period_end)
where (files.uf, files.ie) is not distinct from (wanted.uf, wanted.ie)

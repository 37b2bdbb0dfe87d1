-- Finds a period's files, and lets only one of them be current.
create unique index files_by_period on {schema}.files (
  filer, period_start, period_end, coalesce(uf, ''), coalesce(ie, ''),
  (case when superseded_by is null then 0 else id end)
)

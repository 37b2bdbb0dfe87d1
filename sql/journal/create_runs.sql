-- One row for each run. docs/failure-and-recovery.md describes the columns.
-- The columns are json, not jsonb, so that any file name fits a database of any encoding.
create table {runs} (
  id bigint primary key,
  attempt bigint not null,
  relation regclass not null,
  table_name text not null,
  state text not null,
  started_at timestamptz not null default clock_timestamp(),
  ended_at timestamptz,
  request json not null,
  contents bytea[] not null,
  storage oid[] not null,
  dropped json,
  records bigint not null default 0,
  error json
)

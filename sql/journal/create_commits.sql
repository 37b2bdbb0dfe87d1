-- What each transaction of an unfinished run loaded. The row is written in that transaction.
create table {commits} (
  run bigint,
  id bigint,
  committed_at timestamptz not null default clock_timestamp(),
  records bigint not null,
  rows_inserted bigint not null,
  parts json not null,
  primary key (run, id)
)

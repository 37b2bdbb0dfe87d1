-- The inputs that --once runs have loaded, by the hash of their content.
create table {inputs} (
  relation regclass,
  content bytea,
  loaded_at timestamptz not null default clock_timestamp(),
  primary key (relation, content)
)

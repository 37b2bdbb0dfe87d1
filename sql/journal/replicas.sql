-- The end of the WAL, and how far the slowest standby has replayed it. No parameters.
select
  (pg_current_wal_lsn() - '0/0')::int8 as written,
  (min(replay_lsn) - '0/0')::int8 as replayed,
  coalesce(extract(epoch from max(replay_lag) filter (where replay_lsn < pg_current_wal_lsn())), 0)::float8 as lag,
  coalesce(bool_or(state is null), false) as is_hidden,
  current_user::text as role
from pg_stat_replication

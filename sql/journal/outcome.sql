-- What became of a transaction whose connection was lost. Its process is ended, if it is still there.
-- After a crash or a failover, an id that had not reached the disk is given out again.
-- $1: its id, $2: when it began, in seconds since 1970
select
  pg_xact_status($1::xid8) as status,
  greatest(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time()) > to_timestamp($2) as has_restarted,
  array(
    select pg_terminate_backend(pid) from pg_stat_activity
    where backend_xid = $1::xid8::xid and usename = current_user and xact_start <= to_timestamp($2 + 0.001)
      and state <> 'active'
  )

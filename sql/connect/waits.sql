-- What our server processes are waiting for: a row for each, or for each process that blocks it.
-- The blockers' statements are never read, since they may hold secrets.
-- $1: the ids of our processes
SELECT ours.pid,
       own.pid IS NULL OR coalesce(own.wait_event IN ('ClientRead', 'ClientWrite'), false) AS is_idle,
       blocker.pid AS blocker,
       CASE WHEN blocker.pid IS NULL THEN false
            ELSE EXISTS (SELECT FROM pg_catalog.pg_locks
                         WHERE pid = ours.pid AND locktype = 'transactionid' AND NOT granted)
       END AS awaits_transaction,
       pg_catalog.pg_get_userbyid(other.usesysid)::text AS role,
       nullif(other.application_name, '') AS application,
       pg_catalog.to_char(other.xact_start, 'YYYY-MM-DD HH24:MI:SS TZ') AS since
FROM pg_catalog.unnest($1) AS ours (pid)
LEFT JOIN LATERAL pg_catalog.pg_stat_get_activity(ours.pid) AS own ON true
-- pg_blocking_pids locks the lock table, so it is called only for a process that may be blocked.
-- The state is hidden after SET ROLE.
LEFT JOIN LATERAL pg_catalog.unnest(
    CASE WHEN own.wait_event_type = 'Lock' OR own.state IS NULL THEN pg_catalog.pg_blocking_pids(ours.pid) END
) AS blocker (pid) ON true
LEFT JOIN pg_catalog.pg_stat_get_activity(NULL) AS other ON other.pid = blocker.pid

-- What the first connection needs to know about its server. No parameters.
SELECT pg_catalog.current_setting('server_version_num')::int AS version,
       pg_catalog.pg_backend_pid() AS pid,
       pg_catalog.pg_is_in_recovery() AS is_standby,
       pg_catalog.current_setting('transaction_read_only')::bool AS is_read_only,
       -- The setting exists from version 14. Its units (ms, s, min, h, d) are those of an interval.
       coalesce(extract(epoch FROM pg_catalog.current_setting('idle_session_timeout', true)::interval) * 1000,
                0)::bigint AS idle_timeout_ms

-- The session settings that decide how the server reads a value. No parameters.
select pg_catalog.current_setting('server_version_num')::int,
       pg_catalog.current_setting('server_encoding'),
       pg_catalog.current_setting('IntervalStyle') = 'sql_standard',
       pg_catalog.current_setting('array_nulls')::bool,
       pg_catalog.current_setting('TimeZone') in ('UTC', 'Etc/UTC', 'GMT', 'Etc/GMT'),
       -- From version 18 on, a POSIX zone such as UTC+3 redefines the name that it is made of.
       pg_catalog.current_setting('TimeZone') ~* '(^|[^a-z/])(utc|gmt|z)([^a-z]|$)'

-- Ids for files that are about to be recorded.
-- $1: the quoted name of the files table
-- $2: how many
select pg_catalog.nextval(pg_catalog.pg_get_serial_sequence($1, 'id'))::int from pg_catalog.generate_series(1, $2)

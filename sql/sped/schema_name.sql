-- The parts of a name, read as SQL reads them.
-- $1: the name as the user wrote it
select pg_catalog.parse_ident($1)::name[]::text[]

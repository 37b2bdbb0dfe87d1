-- Whether a publication may pick up a table that is created now: one for all tables, or for a schema.
-- $1: the schema's name
select exists (select from pg_publication where puballtables)
  or exists (
    -- Version 13 has no catalog of published schemas, so they are found by their dependencies.
    select from pg_depend
    where classid = to_regclass('pg_catalog.pg_publication_namespace')
      and refclassid = 'pg_namespace'::regclass and refobjid = quote_ident($1)::regnamespace
  )

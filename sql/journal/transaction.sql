-- The open transaction's id, and when it began. No parameters.
select pg_current_xact_id()::text, extract(epoch from now())::float8

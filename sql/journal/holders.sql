-- The other server processes that hold an advisory lock in this database.
-- $1: the lock's key
select coalesce(array_agg(distinct pid), '{}')
from pg_locks
where locktype = 'advisory' and objsubid = 1 and granted and pid <> pg_backend_pid()
  and database = (select oid from pg_database where datname = current_database())
  and classid = (($1 >> 32) & 4294967295)::oid and objid = ($1 & 4294967295)::oid

-- Takes advisory locks until the transaction ends, in an order that every run shares.
-- $1: the locks' numbers, sorted
-- $2: whether others may hold them too
select case when $2 then pg_catalog.pg_advisory_xact_lock_shared(number)
            else pg_catalog.pg_advisory_xact_lock(number) end
from pg_catalog.unnest($1) as number

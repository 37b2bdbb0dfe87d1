-- Makes loads that change one inventory table take turns, until the transaction ends.
-- $1: the table's qualified name
select pg_advisory_xact_lock(hashtextextended('pghaul inventory ' || $1, 0))

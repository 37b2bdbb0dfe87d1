-- Takes a transaction ID, so that its commit wakes the WAL writer, if over 1 MB of WAL is unwritten.
select pg_current_xact_id() where pg_current_wal_insert_lsn() - pg_current_wal_lsn() > 1 << 20

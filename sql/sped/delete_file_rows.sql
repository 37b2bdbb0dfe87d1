-- Removes some files' rows from one table.
-- $1: the files' ids
delete from {table} where file_id = any ($1)

-- Removes some invoices' rows from one table.
-- $1: their access keys
delete from {table} where chv_nfe = any ($1)

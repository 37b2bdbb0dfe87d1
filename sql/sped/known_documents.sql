-- The loaded invoices, or cancellations, among some access keys.
-- $1: the keys
select chv_nfe, file_name, hash, c_stat from {table} where chv_nfe = any ($1)

-- Finds an invoice's bookings.
create index on {schema}.reg_c100 (chv_nfe)

-- The differences between invoices and books, one row for each.
create view {schema}.invoice_check as
select found.problem, pair.chv_nfe, files.filer, files.period_start, pair.file_id, pair.line, pair.cod_sit,
  pair.vl_doc, pair.v_nf, pair.vl_doc - pair.v_nf as difference, pair.d_emi, pair.tp_amb, pair.is_cancelled,
  pair.file_name as xml_name
from (
  select chv_nfe, booking.file_id, booking.line, booking.cod_sit, booking.vl_doc,
    invoice.v_nf, invoice.d_emi, invoice.tp_amb, invoice.file_name,
    booking.line is not null and coalesce(booking.cod_sit, '') not in ('02', '03', '04', '05') as is_booked_as_valid,
    cancellation.file_name is not null or coalesce(invoice.c_stat, '') in ('101', '151') as is_cancelled
  from (select chv_nfe, file_id, line, cod_sit, vl_doc from {schema}.reg_c100 where trim(chv_nfe) <> '') as booking
  full join {schema}.nfe_invoices as invoice using (chv_nfe)
  left join {schema}.nfe_cancellations as cancellation using (chv_nfe)
) as pair
left join {schema}.files on files.id = pair.file_id
join lateral (values
  ('not_booked', pair.line is null),
  ('no_xml', pair.file_name is null),
  ('cancelled_but_booked', pair.is_booked_as_valid and pair.is_cancelled),
  ('value_differs', pair.is_booked_as_valid and abs(coalesce(pair.vl_doc, 0) - pair.v_nf) > 0.01)
) as found (problem, applies) on found.applies

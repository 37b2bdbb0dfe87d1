-- Cancellation events. The invoice itself need not be loaded.
create table {schema}.nfe_cancellations (
  chv_nfe text collate "C" primary key,
  file_name text not null,
  hash text not null,
  tp_evento text,
  dh_evento timestamptz,
  x_just text,
  c_stat text,
  n_prot text,
  dh_reg_evento timestamptz,
  loaded_at timestamptz not null default now()
)

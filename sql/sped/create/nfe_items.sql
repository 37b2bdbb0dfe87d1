-- An invoice's items. icms_group is the name of the element under ICMS, such as ICMS00.
create table {schema}.nfe_items (
  chv_nfe text collate "C" not null,
  n_item bigint not null,
  c_prod text,
  c_ean text,
  x_prod text,
  ncm text,
  cfop text,
  u_com text,
  q_com numeric,
  v_un_com numeric,
  v_prod numeric,
  v_desc numeric,
  icms_group text,
  orig text,
  cst text,
  csosn text,
  v_bc numeric,
  p_icms numeric,
  v_icms numeric,
  primary key (chv_nfe, n_item)
)

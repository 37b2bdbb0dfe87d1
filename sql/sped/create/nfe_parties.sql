-- An invoice's issuer (role 'emit') and its recipient (role 'dest').
create table {schema}.nfe_parties (
  chv_nfe text collate "C" not null,
  role text not null,
  cnpj text,
  cpf text,
  id_estrangeiro text,
  x_nome text,
  ie text,
  x_lgr text,
  nro text,
  x_bairro text,
  c_mun text,
  x_mun text,
  uf text,
  cep text,
  primary key (chv_nfe, role)
)

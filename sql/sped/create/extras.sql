-- What the layout doesn't know: a whole record (first_field is 2), or a record's last fields.
create table {schema}.extras (
  file_id integer not null,
  line integer not null,
  reg text not null,
  first_field integer not null,
  fields text[] not null,
  primary key (file_id, line)
)

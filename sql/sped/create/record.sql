-- The table of one record type. {fields} is a list of column definitions, each with a comma after it.
create table {table} (
  file_id integer not null,
  line integer not null,
  parent_line integer,
  {fields}
  primary key (file_id, line)
)

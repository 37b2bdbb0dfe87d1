-- The version of the shape of this schema's tables. A release refuses a newer one than its own.
create table {schema}.format (version integer primary key)

-- The version that the statements of this folder make.
insert into {schema}.format values (1)

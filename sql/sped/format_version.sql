-- The version of the tables' shape.
select max(version) from {schema}.format

-- The tables that a misspelt name may have meant, as the user would have to write them.
select c.oid::regclass::text as written, c.relname::text as name
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
where c.relkind in ('r', 'p', 'f', 'v') and n.nspname !~ '^(pg_|information_schema$)'
order by pg_table_is_visible(c.oid) desc
limit 20000

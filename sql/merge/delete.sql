-- Deletes the table's rows that are in scope and listed.
-- table, scope: the rows that may go
-- list, chosen, matches: the keys, and how they meet the table's rows
delete from {table}
where {scope} and exists (select from {list} pghaul_row where {chosen} and {matches})

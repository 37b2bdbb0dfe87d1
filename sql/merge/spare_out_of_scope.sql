-- Takes back the deletes of rows outside the scope.
-- changes: the deletes
-- table, scope, same_key: the rows that may go
update {changes} pghaul_row set "#action" = 'skip'
where "#action" = 'delete' and not exists (select from {table} where {scope} and {same_key})

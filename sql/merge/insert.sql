-- Adds rows with new keys.
-- changes, chosen: the rows
-- table, columns: where they go
-- order: an ORDER BY clause, or nothing
insert into {table} ({columns}) overriding system value
select {columns} from {changes} where {chosen} {order}

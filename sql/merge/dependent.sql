-- The key of a row that stays, but refers to one that is absent.
-- table, key, refers: the rows, and how pghaul_child refers to one
-- absent: the keys that go
-- is_child, is_parent: compare pghaul_row with either row
select row({key})::text
from {table} pghaul_child
where not exists (select from {absent} pghaul_row where {is_child})
  and exists (select from {table} join {absent} pghaul_row on {is_parent} where {refers})
limit 1

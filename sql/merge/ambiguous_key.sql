-- The first row whose key several rows of the table have.
-- stage, table: the two sides
-- same_key: the join's condition
select "#position", "#line", count(*)
from {stage} pghaul_row join {table} on {same_key}
where "#round" = 0 and "#layout" >= 0
group by 1, 2
having count(*) > 1
order by 1
limit 1

-- Each row of a round with what is to become of it. Rows that the table already has are left out.
-- stage, round: the rows
-- table, same_key: the join
-- is_new, differs, is_newer, may_delete: conditions on the joined rows
select *
from (
  select
    case
      when {is_new} then case when "#delete" then 'skip' else 'insert' end
      when "#delete" then case when {is_newer} and {may_delete} then 'delete' else 'skip' end
      when not {differs} then null
      when {is_newer} then 'update'
      else 'skip'
    end as "#action",
    pghaul_row.*
  from {stage} pghaul_row left join {table} on {same_key}
  where "#round" = {round} and "#layout" >= 0
  -- Or the comparison would be made twice.
  offset 0
) classified
where "#action" is not null

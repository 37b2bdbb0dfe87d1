-- Of a round's rows with one key, leaves only the winner in the round.
-- stage, round: the rows
-- key: the key's columns
-- order: what puts the winner first
update {stage} pghaul_row set "#round" = -1
from (
  select ctid, row_number() over (partition by {key} order by {order}) as rank
  from {stage}
  where "#round" = {round} and "#layout" >= 0
) ranked
where ranked.rank > 1 and pghaul_row.ctid = ranked.ctid
  -- Most inputs repeat no key, and that is quicker to find out than to sort them.
  and exists (select from {stage} group by {key} having count(*) > 1)

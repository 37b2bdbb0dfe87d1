-- Moves to the next round the changes whose key another writer has just added or deleted.
-- changes, chosen: the changes to check
-- table, same_key: where to look for their keys
-- negation: NOT for keys that should be there, else nothing
-- stage, next_round: where they go
with overtaken as (
  delete from {changes} pghaul_row
  where {chosen} and {negation} exists (select from {table} where {same_key})
  returning "#position"
)
update {stage} set "#round" = {next_round} where "#position" in (select "#position" from overtaken)

-- Marks refused rows as rejected, and gives the other rows with their keys to the next round.
-- $1: the positions of the refused rows
-- stage, next_round: where
-- same_key: compares pghaul_other with pghaul_row
update {stage} pghaul_other
set
  "#round" = {next_round},
  "#layout" = case when pghaul_other."#position" = pghaul_row."#position" then -1 else pghaul_other."#layout" end
from {stage} pghaul_row
where pghaul_row."#position" in (select unnest($1)) and {same_key}

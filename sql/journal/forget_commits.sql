-- For a run whose rows have been taken back, or are to be loaded again.
-- $1: the run
with gone as (delete from {commits} where run = $1)
update {runs} set state = 'open' where id = $1

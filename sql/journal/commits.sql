-- $1: the run
select id, parts::text from {commits} where run = $1

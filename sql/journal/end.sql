-- Ends a run: drops its commits and, if it has finished, keeps the hashes of its inputs for --once.
-- $1: the run, $2: the attempt, or null for any, $3: the final state, $4: records that no commit entry counts
with run as (
  select * from {runs} where id = $1 and attempt = coalesce($2, attempt) and ended_at is null for update
), gone as (
  delete from {commits} where run = (select id from run) returning records
), loaded as (
  insert into {inputs} (relation, content)
  select relation, unnest(contents) from run where $3 = 'finished'
  on conflict do nothing
)
update {runs}
set state = $3, ended_at = clock_timestamp(), contents = '{}', dropped = null,
  records = $4 + (select coalesce(sum(records), 0) from gone)
where id = (select id from run)

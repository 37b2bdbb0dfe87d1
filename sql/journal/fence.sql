-- Whether an attempt is still the one that may write. Run it while holding the run's lock.
-- $1: the run, $2: the attempt
select
  exists (select from {runs} where id = $1 and attempt = $2 and ended_at is null),
  set_config('pghaul.run', $1::text, true) -- lets the transaction past the run's guard

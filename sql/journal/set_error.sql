-- Notes why a run stopped. One that has left nothing behind ends here.
-- $1: the run, $2: the attempt, $3: the message
update {runs} r
set error = $3::json,
  (state, ended_at, contents) = (
    select
      case when is_clean then 'failed' else r.state end,
      case when is_clean then clock_timestamp() end,
      case when is_clean then '{}' else r.contents end
    from (select r.dropped is null and not exists (select from {commits} where run = $1)) as traces (is_clean)
  )
where id = $1 and attempt = $2 and ended_at is null

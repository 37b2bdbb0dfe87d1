-- Forgets ended runs that are a month old, or not among the last thousand. No parameters.
delete from {runs}
where id in (
  select id from {runs}
  where ended_at < greatest(
    now() - interval '30 days',
    (select ended_at from {runs} where ended_at is not null order by ended_at desc offset 999 limit 1)
  )
  for update skip locked
)

-- The session zone's offsets from UTC, found by asking the server's own time zone database. No
-- parameters. Each row gives a second of Unix time and the offset from then on, or NULL where a
-- surveyed span ends. The spans are 1900 to 2100, and the days around 9999-12-31, a common "never".
--
-- Samples three days apart find every change, since no zone of the database changes twice in so
-- short a time. A POSIX zone with rules of its own could, so it gets no rows.
with recursive spans (first, last) as (
    select *
    from (values (-2209248000::int8, 4134499200::int8), (253401609600, 253402905600)) as spans
    where pg_catalog.strpos(pg_catalog.current_setting('TimeZone'), ',') = 0
),
changes (before, after, old) as (
    select at, at + 259200, pg_catalog.date_part('timezone', pg_catalog.to_timestamp(at))
    from (select pg_catalog.generate_series(first, last - 1, 259200) from spans) as samples (at)
    where pg_catalog.date_part('timezone', pg_catalog.to_timestamp(at))
       <> pg_catalog.date_part('timezone', pg_catalog.to_timestamp(at + 259200))
    union all
    select case when unchanged then middle else before end,
           case when unchanged then after else middle end,
           old
    from changes,
         lateral (select before + (after - before) / 2) as bisected (middle),
         lateral (select pg_catalog.date_part('timezone', pg_catalog.to_timestamp(middle)) = old) as probe (unchanged)
    where after - before > 1
)
select at, pg_catalog.date_part('timezone', pg_catalog.to_timestamp(at))::int
from (select first from spans union all select after from changes where after - before = 1) as starts (at)
union all
select last, null from spans
order by 1

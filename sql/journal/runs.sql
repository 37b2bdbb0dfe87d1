-- Runs with their progress, the newest first.
-- $1: only the unfinished runs on this table, or on an earlier table of its name; null for any
-- $2: that table's name, as messages show it
-- $3: only this run; null for any
select
  r.id, r.relation::oid, r.table_name, r.state, r.request::text, r.dropped::text, r.error::text,
  r.contents, r.storage,
  r.records + c.records as records, c.commits, c.rows_inserted,
  (extract(epoch from r.started_at) * 1000)::int8 as started_ms,
  (extract(epoch from coalesce(r.ended_at, c.latest, r.started_at)) * 1000)::int8 as latest_ms,
  exists (select from pg_class where oid = r.relation) as has_table
from {runs} r,
  lateral (
    select count(*) as commits, coalesce(sum(records), 0)::int8 as records,
      coalesce(sum(rows_inserted), 0)::int8 as rows_inserted, max(committed_at) as latest
    from {commits} where run = r.id
  ) c
where ($1 is null or r.ended_at is null and (r.relation::oid = $1 or r.table_name = $2)) and ($3 is null or r.id = $3)
order by r.started_at desc

-- The reports that any other inventory table holds.
-- {table}: the table
-- $1: a bucket, or NULL for all
select bucket::text, (extract(epoch from report_date) * 1000)::bigint as milliseconds
from {table}
where bucket = coalesce($1, bucket) and report_date is not null
group by bucket, report_date

-- The indexes that keep plain columns unique in the whole table, by the columns' own equality.
-- $1: the table
select indisprimary as is_primary, (indkey::int2[])[0:indnkeyatts - 1] as columns
from pg_index
where indrelid = $1 and indisunique and indisvalid and indpred is null and indexprs is null
  and not exists (
    select
    from unnest(indkey::int2[], indcollation::oid[]) as part (number, collid)
      join pg_attribute a on a.attrelid = indrelid and a.attnum = part.number
      join pg_collation c on c.oid = a.attcollation
    where part.collid <> a.attcollation and not c.collisdeterministic
  )

-- Whether a table has an index or a constraint of this name.
-- $1: the table, as SQL names it, $2: the name, $3: whether it is a constraint
select case
  when $3 then exists (select from pg_constraint where conrelid = to_regclass($1) and conname = $2)
  else exists (
    select from pg_index join pg_class c on c.oid = indexrelid
    where indrelid = to_regclass($1) and c.relname = $2 and indisvalid
  )
end

-- $1: the run, $2: a number for this entry, $3: its records, $4: the rows that it inserted, $5: its parts
insert into {commits} (run, id, records, rows_inserted, parts) values ($1, $2, $3, $4, $5::json)

-- Changes settings until the transaction ends, and gives what they were.
-- $1: their names
-- $2: their new values
select old, set_config(name, value, true)
from (select name, value, current_setting(name) as old from unnest($1, $2) as s (name, value) offset 0) as s

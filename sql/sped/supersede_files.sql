-- Marks files as superseded.
-- $1: their ids
-- $2: the id of the file that takes the place of each
update {schema}.files set superseded_by = change.successor
from rows from (pg_catalog.unnest($1), pg_catalog.unnest($2)) as change (id, successor)
where files.id = change.id

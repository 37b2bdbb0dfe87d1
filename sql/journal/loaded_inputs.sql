-- What --once runs have loaded into a table, of the inputs with these bytes.
-- $1: the table's oid, $2: the hashes of the bytes, which the hashes of a folder's fields may follow
select content
from unnest($2) as wanted (hash)
join {inputs} on relation = $1::regclass and content between hash and hash || decode('ffffffffffffffff', 'hex')

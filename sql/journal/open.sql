-- Records a new run, or a new attempt at an unfinished one. Earlier attempts can then write no more.
-- $1: the run, $2: the attempt, $3: the table's oid, $4: its name, $5: the request,
-- $6: the hashes of the inputs of a --once run, $7: the table's files
insert into {runs} (id, attempt, relation, table_name, state, request, contents, storage)
values ($1, $2, $3::regclass, $4, 'open', $5::json, $6, $7)
on conflict (id) do update
set attempt = excluded.attempt, request = excluded.request, contents = excluded.contents,
  storage = excluded.storage, state = 'open', error = null

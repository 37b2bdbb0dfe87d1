-- Lists the keys that no row of the input has.
-- absent: the list's name
-- key, source, scope: the keys to check
-- stage, same_key: where to look for them
create temporary table {absent} on commit drop as
select {key} from {source}
where {scope} and not exists (select from {stage} pghaul_row where {same_key})

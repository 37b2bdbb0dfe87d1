-- Notes that all of a run's rows are committed, and only indexes remain to be built.
-- $1: the run, $2: the attempt
update {runs} set state = 'loaded' where id = $1 and attempt = $2

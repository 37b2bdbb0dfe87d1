-- $1: the run, $2: how to restore what it has dropped; null once that is done
update {runs} set dropped = $2::json where id = $1

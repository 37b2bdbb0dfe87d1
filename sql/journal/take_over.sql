-- Makes another attempt the one that may write.
-- $1: the run, $2: the attempt
update {runs} set attempt = $2 where id = $1

-- Which of these inputs a --once run has loaded into a table.
-- $1: the table's oid, $2: the hashes of the inputs
select content from {inputs} where relation = $1::regclass and content = any ($2)

-- Finds a record's children.
create index on {table} (file_id, parent_line)

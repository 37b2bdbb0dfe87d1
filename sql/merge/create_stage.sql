-- The input's rows, or those of them that may differ from the table's.
-- stage: its name
-- columns: the table's columns, with their types
-- What most statements filter by comes first, where the server reaches it soonest.
create temporary table {stage} (
  -- Orders the rows, and holds the input's index.
  "#position" bigint not null,
  "#line" bigint not null,
  -- Which set of columns its input fills; -1 for a rejected row, of which only the key counts.
  "#layout" bigint not null,
  -- The round that decides on it; -1 once another row with its key has won.
  "#round" integer not null default 0,
  "#delete" boolean not null default false,
  {columns},
  -- What a reject file would get.
  "#original" bytea not null
) on commit drop

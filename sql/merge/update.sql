-- Changes rows. The conditions are checked again, since another writer may have come between.
-- changes, chosen: the rows
-- table, assignments: what changes
-- same_key, differs, is_newer: conditions on the joined rows
update {table} set {assignments}
from {changes} pghaul_row
where {chosen} and {same_key} and {differs} and {is_newer}

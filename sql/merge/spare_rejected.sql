-- Takes back the deletes of keys for which a rejected row might have won.
-- changes, stage: the deletes, and the rejected rows
-- same_key: compares pghaul_other with pghaul_row
-- ignores_order: whether an earlier row can win too
update {changes} pghaul_row set "#action" = 'skip'
where "#action" = 'delete' and exists (
  select from {stage} pghaul_other
  where pghaul_other."#layout" < 0 and {same_key}
    and ({ignores_order} or pghaul_other."#position" > pghaul_row."#position")
)

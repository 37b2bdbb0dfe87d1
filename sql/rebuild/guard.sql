-- The trigger function that keeps other writers out of a table whose constraints are off.
-- {function}: its name, {run}: the run's number, which the run's own transactions have as pghaul.run
create function {function}() returns trigger language plpgsql as $$
begin
  if pg_catalog.current_setting('pghaul.run', true) is distinct from '{run}' then
    raise exception 'pghaul is loading table "%", and its constraints are off until it has finished', tg_table_name
      using errcode = 'object_in_use', hint = 'See pghaul status. If that run has died, run pghaul recover.';
  end if;
  return null;
end
$$

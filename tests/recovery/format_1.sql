-- A database as format 1 of the journal leaves it: a finished --once run, and two runs that died.
CREATE SCHEMA pghaul;
CREATE FUNCTION pghaul.pghaul_guard_3724e89078d13bf1() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
  if pg_catalog.current_setting('pghaul.run', true) is distinct from '3973556478447533041' then
    raise exception 'pghaul is loading table "%", and its constraints are off until it has finished', tg_table_name
      using errcode = 'object_in_use', hint = 'See pghaul status. If that run has died, run pghaul recover.';
  end if;
  return null;
end
$$;
CREATE TABLE pghaul.pghaul_v1_commits_7232ea54 (
    run bigint NOT NULL,
    id bigint NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    records bigint NOT NULL,
    rows_inserted bigint NOT NULL,
    parts json NOT NULL
);
CREATE TABLE pghaul.pghaul_v1_inputs_7232ea54 (
    relation regclass NOT NULL,
    content bytea NOT NULL,
    loaded_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE pghaul.pghaul_v1_runs_7232ea54 (
    id bigint NOT NULL,
    attempt bigint NOT NULL,
    relation regclass NOT NULL,
    table_name text NOT NULL,
    state text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    request json NOT NULL,
    contents bytea[] NOT NULL,
    storage oid[] NOT NULL,
    dropped json,
    records bigint DEFAULT 0 NOT NULL,
    error json
);
CREATE TABLE public.bare (
    id integer NOT NULL,
    note text
);
CREATE TABLE public.seen (
    id integer,
    note text,
    n bigint
);
CREATE TABLE public.t (
    id integer,
    note text,
    n bigint
);
INSERT INTO pghaul.pghaul_v1_commits_7232ea54 VALUES (1969613790843924082, 4867261219553014012, '2027-01-02 16:24:20.462688+00', 2, 2, '{"0":{"spans":[[0,2,0,40]],"hash":"05a7db2808ec1ae415075bb538e9bbd968aaab74543995d56c79afdf010950fa"}}');
INSERT INTO pghaul.pghaul_v1_commits_7232ea54 VALUES (3973556478447533041, 1688302684942921521, '2027-01-02 16:24:20.544731+00', 5, 5, '{"0":{"spans":[[0,5,0,100]],"hash":"c4418ddb065bc28f2f791c5528504b36db97b009d2b6069adfa50d8c5d59de29"}}');
INSERT INTO pghaul.pghaul_v1_inputs_7232ea54 VALUES ('public.seen', '\x18271005c6b54d89b254fd090f62d7dc795ad53a16338c28607cabe2fbf68361', '2027-01-02 16:24:20.408104+00');
INSERT INTO pghaul.pghaul_v1_runs_7232ea54 VALUES (203305672957577543, 3385521390983921646, 'public.seen', 'public.seen', 'finished', '2027-01-02 16:24:20.401568+00', '2027-01-02 16:24:20.408065+00', '{"way":"together","mode":"append","options":{"mode":"2e1ae9db0c9350ed433a4b6b1bc5eeff"},"first_input":"t.csv","input_count":1,"names":"a9d74e888ae462b685feb6d6ad8e52c7","is_pooled":false}', '{}', '{53868}', NULL, 5, NULL);
INSERT INTO pghaul.pghaul_v1_runs_7232ea54 VALUES (1969613790843924082, 4471501477819320514, 'public.t', 'public.t', 'open', '2027-01-02 16:24:20.457521+00', NULL, '{"way":"batches","mode":"append","options":{"mode":"2e1ae9db0c9350ed433a4b6b1bc5eeff","null":"7099143452dc76bd9b0dfc9dd007e144","set":"2be8167d928b87fe31352cd69e230d5a"},"first_input":"t.csv","input_count":1,"names":"a9d74e888ae462b685feb6d6ad8e52c7","is_pooled":false}', '{}', '{53863}', NULL, 0, NULL);
INSERT INTO pghaul.pghaul_v1_runs_7232ea54 VALUES (3973556478447533041, 8206793618530198630, 'public.bare', 'public.bare', 'loaded', '2027-01-02 16:24:20.511982+00', NULL, '{"way":"rebuild","mode":"append","options":{"mode":"2e1ae9db0c9350ed433a4b6b1bc5eeff"},"first_input":"t.csv","input_count":1,"names":"a9d74e888ae462b685feb6d6ad8e52c7","is_pooled":false}', '{}', '{53873}', '{"guard":"\"pghaul\".\"pghaul_guard_3724e89078d13bf1\"","steps":[{"label":"index bare_pkey","is_build":true,"creates":{"table":"public.bare","name":"bare_pkey","is_constraint":false},"sql":"SET LOCAL default_tablespace = ''''; CREATE UNIQUE INDEX bare_pkey ON public.bare USING btree (id)","duplicates_sql":"SELECT ''(id)='' || ROW(id)::text FROM public.bare WHERE ROW(id) IS NOT NULL AND (true) GROUP BY id HAVING count(*) > 1 ORDER BY id LIMIT 11"},{"label":"constraint bare_pkey","is_build":false,"creates":{"table":"public.bare","name":"bare_pkey","is_constraint":true},"sql":"SET LOCAL default_tablespace = ''''; ALTER TABLE ONLY public.bare ADD CONSTRAINT bare_pkey PRIMARY KEY USING INDEX bare_pkey","duplicates_sql":null}]}', 0, NULL);
INSERT INTO public.bare VALUES (1, 'the note of row 1');
INSERT INTO public.bare VALUES (2, 'the note of row 2');
INSERT INTO public.bare VALUES (3, 'the note of row 3');
INSERT INTO public.bare VALUES (4, 'the note of row 4');
INSERT INTO public.bare VALUES (5, 'the note of row 5');
INSERT INTO public.seen VALUES (1, 'the note of row 1', NULL);
INSERT INTO public.seen VALUES (2, 'the note of row 2', NULL);
INSERT INTO public.seen VALUES (3, 'the note of row 3', NULL);
INSERT INTO public.seen VALUES (4, 'the note of row 4', NULL);
INSERT INTO public.seen VALUES (5, 'the note of row 5', NULL);
INSERT INTO public.t VALUES (1, 'the note of row 1', 1);
INSERT INTO public.t VALUES (2, 'the note of row 2', 2);
ALTER TABLE ONLY pghaul.pghaul_v1_commits_7232ea54
    ADD CONSTRAINT pghaul_v1_commits_7232ea54_pkey PRIMARY KEY (run, id);
ALTER TABLE ONLY pghaul.pghaul_v1_inputs_7232ea54
    ADD CONSTRAINT pghaul_v1_inputs_7232ea54_pkey PRIMARY KEY (relation, content);
ALTER TABLE ONLY pghaul.pghaul_v1_runs_7232ea54
    ADD CONSTRAINT pghaul_v1_runs_7232ea54_pkey PRIMARY KEY (id);
CREATE TRIGGER pghaul_guard BEFORE INSERT OR DELETE OR UPDATE ON public.bare FOR EACH STATEMENT EXECUTE FUNCTION pghaul.pghaul_guard_3724e89078d13bf1();
ALTER TABLE public.bare ENABLE ALWAYS TRIGGER pghaul_guard;
UPDATE pghaul.pghaul_v1_runs_7232ea54 SET storage = ARRAY[pg_relation_filenode(relation)];

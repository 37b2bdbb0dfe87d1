//! The scratch table is like the user's, and touches nothing of theirs.

use crate::support::Db;
use crate::{bench, csv, each, endless, leftovers, notes};

const ORDERS: &str = "
    create table audit (note text);
    create function note() returns trigger language plpgsql as
        $$ begin insert into audit values ('trigger'); new.stamp = now(); return new; end $$;
    create sequence invoices; create sequence tokens; create sequence tickets;
    create function token() returns text language sql as $$ insert into audit values ('default') returning 'x' $$;
    create domain ticket as bigint default nextval('tickets');
    create table customers (id int primary key) partition by hash (id);
    create table customers_0 partition of customers for values with (modulus 1, remainder 0);
    create table \"Or'ders\" (
        id bigint generated always as identity (start 500), number serial, gone int,
        invoice text default 'INV-' || nextval('invoices'), late bigint default nextval('tokens'::text),
        token text not null default token(), ticket ticket, stamp timestamptz not null,
        customer int references customers deferrable initially deferred,
        region text collate \"C\" not null check (region <> ''), span int4range,
        loud text generated always as (upper(region)) stored,
        primary key (id, region)
    ) partition by list (region);
    alter table \"Or'ders\" drop gone, alter invoice set storage main;
    create table north partition of \"Or'ders\" for values in ('north') with (fillfactor = 70);
    create table rest partition of \"Or'ders\" default partition by range (id);
    create table rest_all partition of rest for values from (500) to (maxvalue);
    create index \"on USING it\" on \"Or'ders\" (lower(invoice) desc) include (number) where customer > 3;
    create unique index on north (number);
    alter table north add exclude using gist (span with &&);
    create trigger note before insert on north for each row execute function note();";

fn orders() -> Db {
    let db = Db::new();
    db.exec(ORDERS);
    db.file(
        "t.csv",
        csv("customer,region", 60, |n| format!("{},{}", n % 7, ["north", "south"][n as usize % 2])),
    );
    db
}

const TABLE: &str = "t.csv -t \"\\\"Or'ders\\\"\"";

#[test]
fn the_users_tables_and_sequences_are_left_alone() {
    let db = orders();
    let before = db.schema_dump();
    // It would wait for this if it wrote to these tables, or pointed a foreign key at one.
    let other = db.session();
    other.exec("begin; lock \"Or'ders\", customers, audit in exclusive mode");
    let outcome = bench(&db, &format!("{TABLE} --json")).run().succeeds().counts("sample_rows", 60);
    other.exec("rollback");
    for note in
        ["leave out the table's triggers", "column token gets", "column late gets", "column stamp gets"]
    {
        assert!(notes(&outcome).contains(note), "{outcome}");
    }
    assert!(outcome.json()["command"].as_str().unwrap().ends_with(" -1"), "{outcome}");
    assert_eq!(db.rows("select count(*), count(last_value) from pg_sequences"), ["5|0"]);
    assert_eq!((db.count("audit"), db.count("\"Or'ders\""), db.schema_dump()), (0, 0, before));
}

#[test]
fn the_copy_has_the_partitions_indexes_and_constraints() {
    let db = orders();
    // With -j 1 there is no rebuild, which would take the indexes away now and then.
    let running = db.pghaul(&format!("bench -v --rounds 60000 --budget 20ms -j 1 {TABLE}")).spawn();
    running.wait_until_it_says("INSERT, autocommit: ");
    running.signal("KILL");
    running.wait();
    let describe = |table: &str| {
        db.rows(&format!(
            "select fact from pg_partition_tree({table}) tree join pg_class c on c.oid = relid, lateral (
                 select pg_get_expr(relpartbound, c.oid) union all select pg_get_partkeydef(c.oid)
                 union all select option from unnest(reloptions) option where option !~ 'autovacuum'
                 union all select indisunique || substring(pg_get_indexdef(indexrelid) from ' USING (?:btree|gist).*')
                     from pg_index where indrelid = c.oid
                 union all select regexp_replace(pg_get_constraintdef(oid), 'REFERENCES [^ ]*', '')
                     from pg_constraint where conrelid = c.oid and confrelid <> 'customers_0'::regclass
                 union all select concat_ws(' ', attname, atttypid, attnotnull, attcollation, attstorage, attgenerated)
                     from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
             ) facts (fact) where fact is not null order by level, fact"
        ))
    };
    let copy = describe("(select oid from pg_class where relname ~ '^pghaul_bench_[0-9a-f]*$')");
    assert_eq!(copy, describe("'\"Or''ders\"'"));
    assert!(copy.iter().any(|fact| fact.starts_with("FOREIGN KEY (customer)")));
}

#[test]
fn a_role_that_may_only_insert_gets_a_temporary_table() {
    let db = orders();
    let role = db.role();
    db.exec(&format!(
        "grant insert on \"Or'ders\" to {role}; grant usage on all sequences in schema public to {role}"
    ));
    let outcome = bench(&db, &format!("{TABLE} --json")).as_role(&role).run().succeeds();
    assert_eq!(outcome.json()["scratch_table"], "temporary");
    assert_eq!(each(&outcome, "name").last().unwrap(), "binary COPY");
    assert!(notes(&outcome).contains("grant it CREATE on a schema"));

    bench(&db, "--scratch-schema public").as_role(&role).run().exits(1).says("may not create tables");
    db.exec(&format!("revoke temp on database {} from public", db.name));
    bench(&db, "").as_role(&role).run().exits(1).says("--scratch-schema");

    db.exec(&format!("create schema \"Play Pen\"; grant usage, create on schema \"Play Pen\" to {role}"));
    let outcome =
        bench(&db, &format!("{TABLE} --json --scratch-schema 'Play Pen'")).as_role(&role).run().succeeds();
    assert_eq!((outcome.json()["scratch_table"].as_str(), leftovers(&db)), (Some("logged"), 0));
}

#[test]
fn no_publication_picks_the_copy_up() {
    let db = orders();
    let all = if db.server.version() >= 15 { "tables in schema public" } else { "all tables" };
    for published in ["all tables", all] {
        db.superuser().exec(&format!("drop publication if exists p; create publication p for {published}"));
        let running = endless(&db, TABLE);
        assert!(leftovers(&db) > 0);
        assert_eq!(db.count("pg_publication_tables where tablename like 'pghaul%'"), 0);
        running.signal("INT");
        running.wait().exits(130);
    }
    let outcome = bench(&db, &format!("{TABLE} --json")).run().succeeds();
    assert!(notes(&outcome).contains("the scratch table is unlogged"));
}

#[test]
fn workers_are_cut_to_the_free_connections() {
    let db = Db::new();
    // One is the test's, and two are for the comparison itself.
    db.superuser().exec(&format!("alter role {} connection limit 6", db.name));
    let outcome = db.pghaul("bench --json --sample 20 --rounds 1 --budget 10ms -j 9").run().succeeds();
    assert!(each(&outcome, "name").contains(&"parallel COPY, -j 3".into()), "{outcome}");
    assert!(notes(&outcome).contains("3 connections free"));
}

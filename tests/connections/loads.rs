//! Whole loads against a server that is full, strict, locked or gone.

use crate::support::Db;

pub const ROWS: u64 = 20_000;

/// Makes the table `t`, and `big.csv` with enough chunks for several workers.
pub fn big_input(db: &Db) {
    db.exec("create table t (id int primary key, note text)");
    let note = "x".repeat(200);
    db.file("big.csv", (0..ROWS).fold("id,note\n".to_owned(), |csv, id| csv + &format!("{id},{note}\n")));
}

#[test]
fn fewer_free_connections_mean_fewer_workers() {
    let db = Db::new();
    big_input(&db);
    for limit in [1, 2] {
        let role = db.role();
        db.superuser().exec(&format!(
            "truncate t; alter role {role} connection limit {limit}; grant all on t to {role};
             grant create on database {} to {role}; drop schema if exists pghaul cascade",
            db.name
        ));
        db.pghaul("load big.csv -t t -j 6 --json")
            .as_role(&role)
            .run()
            .succeeds()
            .counts("rows_inserted", ROWS);
        assert_eq!(db.count("t"), ROWS);
    }
}

#[test]
fn a_slow_input_outlasts_the_roles_timeouts() {
    let db = Db::new();
    db.exec("create table t (id int)");
    let timeouts =
        [(0, "statement"), (0, "idle_in_transaction_session"), (14, "idle_session"), (17, "transaction")];
    for (_, name) in timeouts.iter().filter(|(since, _)| db.server.version() >= *since) {
        db.exec(&format!("alter role {} set {name}_timeout = 500", db.name));
    }
    let mut load = db.pghaul("load - -t t").spawn();
    for piece in ["", "id\n1\n", &"2\n".repeat(600_000)] {
        load.write(piece);
        std::thread::sleep(std::time::Duration::from_millis(800));
    }
    drop(load.take_stdin());
    load.wait().succeeds();
    assert_eq!(db.count("t"), 600_001);
}

#[test]
fn a_lock_timeout_names_the_holder() {
    let db = Db::new();
    big_input(&db);
    let holder = db.superuser();
    let pid = holder.value("select pg_backend_pid()");
    holder.exec("set application_name = migration; begin; lock t /* hunter2 */");
    let outcome = db.pghaul("load big.csv -t t -j 2 --lock-timeout 1s --json").run();
    let blocker = format!("blocked by process {pid} (role postgres, application \"migration\")");
    assert_ne!(outcome.says(&blocker).says("--lock-timeout").never_says("hunter2").code, 0);
}

#[test]
fn a_server_that_falls_silent_ends_the_load() {
    let db = Db::new();
    big_input(&db);
    let proxy = db.proxy();
    let holder = db.session();
    holder.exec("begin; insert into t values (0)");
    let load = db.pghaul("load big.csv -t t -j 2 -d tcp_user_timeout=1000").through(&proxy).spawn();
    db.wait_until("exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')");
    proxy.black_hole();
    load.wait().exits(3).says("the server has not answered for 1s");
    assert_eq!(db.count("t"), 0);
}

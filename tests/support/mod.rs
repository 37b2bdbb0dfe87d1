//! What the tests stand on: a real PostgreSQL, the built binary and a faulty network.
//!
//! Each area's `main.rs` includes it with `#[path = "../support/mod.rs"] mod support;`. Tests use
//! the cluster named by `PGHAUL_TEST_CLUSTER`, which `scripts/postgres start` prints, and fail
//! without one. Every call blocks, works in async tests too, and panics on the unexpected.
//!
//! ```ignore
//! let db = Db::new(); // a fresh database and folder, and an owner who is no superuser
//! db.exec("create table t (id int, note text)");
//! db.file("t.csv", "id,note\n1,a\n2,\n");
//! db.pghaul("load t.csv -t t --json").run().succeeds().counts("rows_inserted", 2);
//! assert_eq!(db.rows("table t order by id"), ["1|a", "2|NULL"]);
//! db.pghaul("load - -t t").stdin("id\nx\n").run().exits(3).says("line 2");
//! ```
//!
//! | Type | Gives |
//! |---|---|
//! | [`Db`] | SQL as the owner (it derefs to a `Session`), more sessions and roles, files, `pghaul`, psql, pg_dump |
//! | [`Session`] | one open connection: `exec`, `rows`, `cells`, `value`, `count`, `wait_until`, `copy_in` |
//! | [`Folder`] | a temporary folder, and `pghaul` with no connection settings |
//! | [`Run`], [`Running`], [`Outcome`] | a program with a clean environment and a time limit; signals; assertions |
//! | [`Server`], [`Cluster`] | the shared server; a private one to configure, restart, crash or clone |
//! | [`Bouncer`] | a PgBouncer in transaction mode |
//! | [`Proxy`] | a loopback TCP proxy that delays, cuts or black-holes |

// Each test binary uses its own part of this module, and a panic is how a test fails.
#![allow(dead_code, unused_imports)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bouncer;
mod cluster;
mod database;
mod faults;
mod folder;
mod process;
mod proxy;
mod session;

use std::time::{Duration, Instant};

pub use bouncer::Bouncer;
pub use cluster::{Cluster, Server};
pub use database::Db;
pub use faults::numbered_csv;
pub use folder::Folder;
pub use process::{Outcome, Run, Running};
pub use proxy::Proxy;
pub use session::Session;

/// Turns a hang into a failure. Generous, since a busy machine must not fail a test.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Blocks until `condition` holds, and fails the test if it never does.
#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIME_LIMIT;
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

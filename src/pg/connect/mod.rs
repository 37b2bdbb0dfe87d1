//! Connections to the server, made from the same settings as psql's.
//!
//! Flags, a connection string, the service file and the environment become `Keywords`, and those
//! become checked `Settings`. `choose` finds the first host that fits, and a `Server` pools
//! connections to that host alone. No connection carries state from one transaction to the next, so
//! a pooler in transaction mode may stand in between.

mod certificate;
mod choose;
mod conninfo;
mod dial;
mod error;
#[cfg(feature = "internals")]
pub mod internals;
mod keywords;
mod options;
mod password_file;
mod pool;
mod server;
mod session;
mod settings;
mod tls;
mod traffic;
mod watchdog;

pub use options::ConnectOptions;
pub use server::Server;
pub use session::{Session, Setup, milliseconds};

//! Object stores and web servers.
//!
//! Requests run on a runtime of their own, so that the callers can block. `transfer` holds the one
//! policy for retries, and each kind of server only says what a failure means. All bytes of an
//! object are of the version that was first seen.

mod amazon;
mod aws_profile;
mod blocks;
mod bucket;
mod fault;
mod google;
mod keys;
mod ranged;
mod transfer;
mod web;

use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

pub use bucket::Bucket;
pub use keys::find as find_keys;
pub use web::find as find_url;

use crate::model::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The longest silence within a response. A whole response may take any time.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

const USER_AGENT: &str = concat!("pghaul/", env!("CARGO_PKG_VERSION"));

/// Two threads decrypt TLS faster than a server takes rows.
const THREADS: usize = 2;

fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
    let start = || {
        // This fails only where the program has chosen a provider, which then serves.
        #[allow(deprecated, reason = "ring is the provider that this crate builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = Builder::new_multi_thread().worker_threads(THREADS).enable_all().build();
        runtime.map_err(|cause| Error::io("start the threads for remote inputs", cause))
    };
    RUNTIME.get_or_init(start).as_ref().map_err(Error::clone)
}

/// A variable that is set and not empty, without the line end that a secret from a file brings along.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The settings of `object_store` that variables with this prefix hold.
fn settings<Key: std::str::FromStr>(prefix: &str) -> impl Iterator<Item = (Key, String)> {
    std::env::vars_os().filter_map(move |(name, _)| {
        let name = name.to_str().filter(|name| name.starts_with(prefix))?;
        Some((name.to_ascii_lowercase().parse().ok()?, variable(name)?))
    })
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_ascii_lowercase()))
}

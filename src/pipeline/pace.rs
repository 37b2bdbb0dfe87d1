//! Holds rows back, to spare the server.

use std::num::NonZeroU64;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::spread::lock;

pub struct Pace {
    rows_per_second: Option<NonZeroU64>,
    /// When the rows admitted so far are paid for.
    due: Mutex<Option<Instant>>,
    is_paused: watch::Sender<bool>,
}

impl Pace {
    pub fn new(rows_per_second: Option<NonZeroU64>) -> Self {
        Self { rows_per_second, due: Mutex::new(None), is_paused: watch::Sender::new(false) }
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.send_replace(is_paused);
    }

    pub async fn unpaused(&self) {
        let _ = self.is_paused.subscribe().wait_for(|is_paused| !is_paused).await;
    }

    /// Waits until `rows` more may go.
    pub async fn admit(&self, rows: u64) {
        self.unpaused().await;
        let Some(rate) = self.rows_per_second else { return };
        let cost = Duration::from_secs_f64(rows as f64 / rate.get() as f64);
        // Time lost elsewhere is made up for only within this one batch, so there are no bursts.
        let now = Instant::now();
        let due = {
            let mut due = lock(&self.due);
            let next = due.map_or(now + cost, |before| (before + cost).max(now));
            *due.insert(next)
        };
        sleep_until(due).await;
    }
}

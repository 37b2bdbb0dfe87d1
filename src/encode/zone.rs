//! The session's time zone, as the server described it. The client's own time zone database is never
//! used, since it may be older or newer than the server's.

use std::sync::Arc;

use super::calendar::{SECONDS_PER_DAY, UNIX_TO_POSTGRES_DAYS};

/// Offsets from UTC by local time.
#[derive(Clone, Debug)]
pub struct Zone {
    /// Sorted. `None` for UTC.
    periods: Option<Arc<[Period]>>,
    redefines_utc: bool,
}

#[derive(Clone, Copy, Debug)]
struct Period {
    /// Local seconds since 2000.
    start: i64,
    /// Seconds east of UTC, where known.
    offset: Option<i32>,
}

impl Zone {
    pub fn utc() -> Self {
        Self { periods: None, redefines_utc: false }
    }

    /// `changes` holds, in order, seconds of Unix time and the offset from then on, or `None` where
    /// knowledge ends. `redefines_utc` says that `UTC`, `GMT` or `Z` in a value may mean this zone.
    pub fn new(changes: &[(i64, Option<i32>)], redefines_utc: bool) -> Self {
        // The server gives a repeated local time the new offset and a skipped one the old, so either
        // way a period starts at the first local time of its own clock.
        let period = |&(at, offset): &(i64, Option<i32>)| Period {
            start: at
                .saturating_sub(UNIX_TO_POSTGRES_DAYS * SECONDS_PER_DAY)
                .saturating_add(offset.map_or(-SECONDS_PER_DAY, i64::from)),
            offset,
        };
        Self { periods: Some(changes.iter().map(period).collect()), redefines_utc }
    }

    /// Seconds east of UTC at a local time, given in seconds since 2000.
    #[inline]
    pub(super) fn offset_at(&self, local: i64) -> Option<i32> {
        let Some(periods) = &self.periods else { return Some(0) };
        periods.get(periods.partition_point(|period| period.start <= local).checked_sub(1)?)?.offset
    }

    /// The offset, if it doesn't depend on the date.
    pub(super) fn fixed_offset(&self) -> Option<i32> {
        self.periods.is_none().then_some(0)
    }

    /// The offset that `UTC`, `GMT` and `Z` stand for, if that is certain.
    pub(super) fn offset_of_utc(&self) -> Option<i32> {
        (!self.redefines_utc).then_some(0)
    }
}

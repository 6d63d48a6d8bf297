//! Points in time as the ledger stores them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Written as RFC 3339, precise to the microsecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(jiff::Timestamp);

impl Moment {
    pub fn now() -> Self {
        Self::from_micros(jiff::Timestamp::now().as_microsecond())
    }

    /// Now, but later than `earlier` even if a clock was set back.
    pub fn after(earlier: Self) -> Self {
        Self::now().max(earlier.next())
    }

    pub fn next(self) -> Self {
        Self::from_micros(self.micros() + 1)
    }

    pub fn from_micros(micros: i64) -> Self {
        Self(jiff::Timestamp::from_microsecond(micros).unwrap_or(jiff::Timestamp::MAX))
    }

    pub fn micros(self) -> i64 {
        self.0.as_microsecond()
    }

    /// `2026-12-25`.
    pub fn day(self) -> String {
        self.0.strftime("%Y-%m-%d").to_string()
    }

    pub fn rfc3339(self) -> String {
        self.0.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_micros(seconds.saturating_mul(1_000_000))
    }

    /// `3 days old`.
    pub fn age(self) -> String {
        let hours = (self.elapsed().as_secs() / 3600) as usize;
        format!(
            "{} old",
            if hours < 48 { crate::text::count(hours, "hour") } else { crate::text::count(hours / 24, "day") }
        )
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_micros((Self::now().micros() - self.micros()).try_into().unwrap_or(0))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m-%d %H:%M UTC").fmt(f)
    }
}

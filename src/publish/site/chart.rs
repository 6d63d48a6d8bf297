//! Found against fixed, as running totals.

use crate::publish::sheet::Sheet;
use crate::time::Moment;

const STEPS: i64 = 100;
const DAY_MICROS: i64 = 86_400_000_000;

/// Paths for an SVG whose view box is 100 by 100.
pub struct Chart {
    pub found: String,
    pub fixed: String,
    pub total_found: usize,
    pub total_fixed: usize,
    pub from: String,
    pub to: String,
}

impl Chart {
    pub fn of<'a>(sheets: impl Iterator<Item = &'a Sheet> + Clone) -> Option<Self> {
        let found: Vec<i64> = sheets.clone().map(|sheet| sheet.first_seen.micros()).collect();
        let fixed: Vec<i64> = sheets.filter_map(|sheet| sheet.fixed_at).map(Moment::micros).collect();
        // Whole days, with one to spare on each side so that the first and the last step show.
        let start = (found.iter().min()? / DAY_MICROS - 1) * DAY_MICROS;
        let end = (found.iter().chain(&fixed).max()? / DAY_MICROS + 1) * DAY_MICROS;
        let path = |times: &[i64]| {
            let step = |x: i64| {
                let by_then = times.iter().filter(|time| **time <= start + (end - start) / STEPS * x).count();
                format!("H{x}V{:.1}", 100.0 - 96.0 * by_then as f64 / found.len() as f64)
            };
            format!("M0,100{}", (0..=STEPS).map(step).collect::<String>())
        };
        let day = |micros| Moment::from_micros(micros).day();
        Some(Self {
            found: path(&found),
            fixed: path(&fixed),
            total_found: found.len(),
            total_fixed: fixed.len(),
            from: day(start),
            to: day(end - 1),
        })
    }
}

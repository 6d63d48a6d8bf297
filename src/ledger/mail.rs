//! Which mail has left for whom.

use rusqlite::params;

use super::Ledger;
use crate::error::Result;
use crate::finding::BugId;
use crate::time::Moment;
use crate::words::word_enum;

word_enum! {
    DeliveryState {
        /// Handed to the transport with no answer yet. After a crash it may or may not have arrived.
        InDoubt = "in_doubt",
        Sent = "sent",
    }
}

pub struct Delivery {
    pub at: Moment,
    pub state: DeliveryState,
}

impl Ledger {
    pub fn delivery(&self, bug: &BugId, recipient: &str) -> Result<Option<Delivery>> {
        let mut query = self.db.prepare_cached("SELECT at, state FROM deliveries WHERE bug = ? AND recipient = ?")?;
        let mut rows = query.query_map([bug.as_str(), recipient], |row| {
            Ok(Delivery {
                at: Moment::from_micros(row.get(0)?),
                state: row.get::<_, String>(1)?.parse().unwrap_or(DeliveryState::InDoubt),
            })
        })?;
        Ok(rows.next().transpose()?)
    }

    pub fn deliveries_since(&self, recipient: &str, since: Moment) -> Result<u32> {
        let sql = "SELECT count(*) FROM deliveries WHERE recipient = ? AND at > ?";
        Ok(self.column(sql, params![recipient, since.micros()])?.pop().unwrap_or(0))
    }

    /// `None` forgets a delivery that is known not to have happened.
    pub fn set_delivery(&self, bug: &BugId, recipient: &str, state: Option<DeliveryState>) -> Result<()> {
        match state {
            Some(state) => self.execute(
                "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?)",
                params![bug.as_str(), recipient, Moment::now().micros(), state.as_str()],
            ),
            None => self.execute("DELETE FROM deliveries WHERE bug = ? AND recipient = ?", [bug.as_str(), recipient]),
        }
        .map(drop)
    }
}

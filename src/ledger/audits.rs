//! Audits, their hunts, and what was read for them.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::digest;
use crate::error::{Result, refusal};
use crate::finding::Hunt;
use crate::source::RelPath;
use crate::surface::Map;
use crate::text;
use crate::time::Moment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    /// Names the audit in listings and files. It is not the key that tools take.
    pub id: String,
    pub at: Moment,
    pub commit: Option<String>,
    pub map: Map,
    /// Which of how many shards of the map this audit hunts.
    pub shard: Option<(u32, u32)>,
}

/// Lines of one file content, shown to the holder of an audit's key.
pub struct Reading<'a> {
    pub audit: &'a str,
    pub path: &'a RelPath,
    pub content: &'a str,
    pub lines: (u32, u32),
}

impl Ledger {
    /// Stores an audit unless it is there already, and says whether it was new.
    pub fn add_audit(&self, audit: &Audit, surface: &[RelPath]) -> Result<bool> {
        let row = params![audit.id, audit.at.micros(), serde_json::to_string(audit)?, serde_json::to_string(surface)?];
        Ok(self.execute("INSERT OR IGNORE INTO audits (id, at, data, surface) VALUES (?, ?, ?, ?)", row)? > 0)
    }

    /// A new secret that opens the audit to tools.
    pub fn issue_key(&self, audit: &Audit) -> Result<String> {
        let key = digest::random("a", 12)?;
        self.execute("INSERT INTO audit_keys VALUES (?, ?)", [&digest::of([&key], 64), &audit.id])?;
        Ok(key)
    }

    pub fn audit_by_key(&self, key: &str) -> Result<Audit> {
        let sql = "SELECT data FROM audits JOIN audit_keys ON audit = id WHERE hash = ?";
        self.records(sql, [digest::of([key.trim()], 64)])?.pop().ok_or_else(|| {
            refusal!(
                "there is no audit `{}` in this project. Pass the `audit` that map_surface returned",
                text::brief(key, 60)
            )
        })
    }

    /// Oldest first.
    pub fn audits(&self) -> Result<Vec<Audit>> {
        self.records("SELECT data FROM audits ORDER BY at, id", [])
    }

    pub fn surface_of(&self, audit: &str) -> Result<Vec<RelPath>> {
        Ok(self.records("SELECT surface FROM audits WHERE id = ?", [audit])?.pop().unwrap_or_default())
    }

    /// Whether a sighting has arrived since [`Ledger::announce`].
    pub fn has_news(&self, audit: &str) -> Result<bool> {
        let sql =
            "SELECT 1 FROM events, audits WHERE audits.id = ?1 AND audit = ?1 AND events.rowid > announced LIMIT 1";
        Ok(!self.column::<i64>(sql, [audit])?.is_empty())
    }

    pub fn announce(&self, audit: &str) -> Result<()> {
        self.execute("UPDATE audits SET announced = (SELECT coalesce(max(rowid), 0) FROM events) WHERE id = ?", [audit])
            .map(drop)
    }

    pub fn save_hunt(&self, hunt: &Hunt) -> Result<()> {
        let row = params![hunt.id, hunt.audit, hunt.position, serde_json::to_string(hunt)?];
        self.execute("INSERT OR REPLACE INTO hunts VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub fn find_hunt(&self, id: &str) -> Result<Option<Hunt>> {
        Ok(self.records("SELECT data FROM hunts WHERE id = ?", [id.trim()])?.pop())
    }

    pub fn hunt(&self, id: &str) -> Result<Hunt> {
        self.find_hunt(id)?.ok_or_else(|| {
            refusal!("there is no hunt `{}` in this project. Pass the hunt id from the prompt's context, such as h-0123456789abcdef", text::brief(id, 60))
        })
    }

    pub fn hunts_of(&self, audit: &str) -> Result<Vec<Hunt>> {
        self.records("SELECT data FROM hunts WHERE audit = ? ORDER BY position, id", [audit])
    }

    pub fn all_hunts(&self) -> Result<Vec<Hunt>> {
        self.records("SELECT data FROM hunts ORDER BY audit, position, id", [])
    }

    pub fn note_reading(&self, reading: &Reading) -> Result<()> {
        let row = params![reading.audit, reading.path.as_str(), reading.content, reading.lines.0, reading.lines.1];
        self.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }

    /// Whether one reading covered all of these lines.
    pub fn was_read(&self, reading: &Reading) -> Result<bool> {
        let sql = "SELECT 1 FROM readings WHERE audit = ? AND path = ? AND content = ? AND first_line <= ? AND last_line >= ? LIMIT 1";
        let row = params![reading.audit, reading.path.as_str(), reading.content, reading.lines.0, reading.lines.1];
        Ok(!self.column::<i64>(sql, row)?.is_empty())
    }
}

//! The schema, as the migrations that build it. A released migration is never edited.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{LOCK_PATIENCE, Ledger};
use crate::error::{Result, refuse};

const MIGRATIONS: &[&str] = &[include_str!("migrations/001-initial.sql")];

impl Ledger {
    pub(super) fn upgrade(&self, path: &Path) -> Result<()> {
        let is_current = self.applied(path)? == MIGRATIONS.len();
        // An acknowledged finding must survive a power cut, not only a kill.
        self.db.pragma_update(None, "synchronous", "FULL")?;
        if is_current {
            return Ok(());
        }
        self.use_write_ahead_log()?;
        self.write(|| {
            for migration in &MIGRATIONS[self.applied(path)?..] {
                self.db.execute_batch(migration)?;
            }
            Ok(self.db.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?)
        })
    }

    fn applied(&self, path: &Path) -> Result<usize> {
        let version: i64 = self.db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        match usize::try_from(version) {
            Ok(version) if version <= MIGRATIONS.len() => Ok(version),
            _ => refuse!(
                "{} was written by a newer bugs (schema {version}; this one knows {}). It is untouched: upgrade bugs to open it",
                path.display(),
                MIGRATIONS.len()
            ),
        }
    }

    /// Switching ignores the busy time-out when several processes try at once.
    fn use_write_ahead_log(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.db.pragma_update(None, "journal_mode", "WAL") {
                Err(error)
                    if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
                        && started.elapsed() < LOCK_PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(10));
                }
                done => return Ok(done?),
            }
        }
    }
}

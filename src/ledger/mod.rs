//! The only SQL: one SQLite file per project, shared by any number of processes.

mod audits;
mod bugs;
mod exchange;
mod index;
mod mail;
mod runs;
mod schema;

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Params};
use serde::de::DeserializeOwned;

pub use audits::{Audit, Reading};
pub use exchange::Imported;
pub use index::{Filter, Row};
pub use mail::{Delivery, DeliveryState};

use crate::error::{IoContext, Result};
use crate::files;

pub const LEDGER_FILE: &str = "ledger.sqlite";
/// Writers hold the lock for milliseconds, but an import may for much longer.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

pub struct Ledger {
    db: Connection,
}

impl Ledger {
    /// Opens the ledger in `folder`, creating or upgrading it.
    pub fn open(folder: &Path) -> Result<Self> {
        files::create_private_dir(folder)?;
        let path = folder.join(LEDGER_FILE);
        if !path.exists() {
            // SQLite would create it readable by everyone, and its journal likewise. Closing a file drops
            // the process's locks on it, so it is created under another name.
            let draft = folder.join(crate::digest::random("new", 8)?);
            std::fs::File::options().write(true).create_new(true).mode(0o600).open(&draft).on("create", &path)?;
            let linked =
                std::fs::hard_link(&draft, &path).or_else(|error| if path.exists() { Ok(()) } else { Err(error) });
            std::fs::remove_file(&draft).and(linked).on("create", &path)?;
        }
        let db = Connection::open(&path)?;
        db.busy_timeout(LOCK_PATIENCE)?;
        db.set_prepared_statement_cache_capacity(64);
        let ledger = Self { db };
        ledger.upgrade(&path)?;
        Ok(ledger)
    }

    /// Runs `work` as one transaction, alone among all writers. An error stores nothing.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(rusqlite::TransactionBehavior::Immediate, work)
    }

    /// Runs `work` on one consistent view.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(rusqlite::TransactionBehavior::Deferred, work)
    }

    fn transaction<T>(&self, behavior: rusqlite::TransactionBehavior, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = rusqlite::Transaction::new_unchecked(&self.db, behavior)?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// The rows of a query whose one column is JSON.
    fn records<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.column::<String>(sql, params)?.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
    }
}

//! The one error type. Every message says what to correct.

use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong, and nothing was stored.
    #[error("{0}")]
    Refused(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error(
        "the ledger failed: {0}. Nothing from this call was stored; check the free space and permissions of BUGS_HOME, then try again"
    )]
    Ledger(#[from] rusqlite::Error),
    #[error("cannot read or write JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cancelled")]
    Cancelled,
}

/// Builds an [`Error::Refused`] from a format string.
macro_rules! refusal {
    ($($message:tt)*) => { $crate::error::Error::Refused(format!($($message)*)) };
}

/// Returns an [`Error::Refused`].
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::error::refusal!($($message)*)) };
}

pub(crate) use {refusal, refuse};

pub trait IoContext<T> {
    /// Completes the sentence "cannot …".
    fn doing(self, action: &str) -> Result<T>;
    fn on(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|source| Error::Io { action: action.to_owned(), source })
    }

    fn on(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action: format!("{verb} {}", path.display()), source })
    }
}

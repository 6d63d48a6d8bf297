//! How long work reports on itself and learns that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Progress {
    cancelled: Arc<AtomicBool>,
    listener: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Progress {
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { cancelled: Arc::default(), listener: Arc::new(listener) }
    }

    pub fn silent() -> Self {
        Self::new(|_| {})
    }

    pub fn say(&self, message: &str) {
        (self.listener)(message);
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

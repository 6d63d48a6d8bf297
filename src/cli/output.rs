//! Writing to the terminal. Nothing here panics on a closed pipe or passes a control character through.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::error::{IoContext, Result};
use crate::progress::Progress;
use crate::{report, text};

/// Work that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_secs(1);

/// Prints a document that has already made its text safe.
pub fn document(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).doing("write the result")
}

pub fn lines(text: &str) -> Result<()> {
    document(&format!("{}\n", text::visible(text.trim_end_matches('\n'))))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    document(&report::json::text(value)?)
}

/// Prints on standard error.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::visible(text));
}

/// Progress on standard error: a spinner on a terminal, a plain line for each change when piped.
pub struct Spinner {
    bar: indicatif::ProgressBar,
    pub progress: Progress,
}

impl Spinner {
    pub fn start() -> Self {
        let bar = indicatif::ProgressBar::new_spinner();
        let (shown, started) = (bar.clone(), Instant::now());
        let last_line = Mutex::new(String::new());
        let progress = Progress::new(move |message| {
            if std::io::stderr().is_terminal() {
                shown.enable_steady_tick(Duration::from_millis(120));
                shown.set_message(text::one_line(message));
            } else if started.elapsed() > QUIET_START
                && last_line.lock().is_ok_and(|mut last| std::mem::replace(&mut *last, message.to_owned()) != message)
            {
                note(message);
            }
        });
        Self { bar, progress }
    }

    /// Runs `work` under a spinner that is gone before anything is printed.
    pub fn during<T>(work: impl FnOnce(&Progress) -> T) -> T {
        work(&Self::start().progress)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

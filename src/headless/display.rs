//! Progress on standard error: live on a terminal, plain lines when piped. It never shows a finding's text.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::text;

pub struct Display {
    bars: MultiProgress,
    total: ProgressBar,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Display {
    pub fn new() -> Self {
        let bars = MultiProgress::new();
        let total =
            bars.add(ProgressBar::new(0).with_style(style("{bar:24.cyan/blue} {pos}/{len} hunts · {msg} · {elapsed}")));
        total.enable_steady_tick(Duration::from_millis(500));
        Self { bars, total }
    }

    pub fn say(&self, line: &str) {
        self.bars.suspend(|| drop(writeln!(std::io::stderr(), "{}", text::one_line(line))));
    }

    /// A line that lasts until it is dropped.
    pub fn activity(&self, label: &str) -> ProgressBar {
        let bar = self.bars.insert_before(
            &self.total,
            ProgressBar::new_spinner().with_style(style("{spinner:.cyan} {elapsed:>4} {wide_msg}")),
        );
        bar.enable_steady_tick(Duration::from_millis(120));
        bar.with_message(text::one_line(label)).with_finish(indicatif::ProgressFinish::AndClear)
    }

    /// Updates the totals, and reports the agent whose end changed them.
    pub fn totals(&self, ended: Option<&str>, (done, hunts): (usize, usize), findings: usize, spent: Option<f64>) {
        let tally = format!(
            "{}{}",
            text::count(findings, "finding"),
            spent.map(|spent| format!(", ${spent:.2} spent")).unwrap_or_default()
        );
        self.total.set_length(hunts as u64);
        self.total.set_position(done as u64);
        match ended {
            Some(ended) if std::io::stderr().is_terminal() => self.say(ended),
            Some(ended) => self.say(&format!("[{done}/{hunts}] {ended} ({tally})")),
            None => {}
        }
        self.total.set_message(tally);
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.total.finish_and_clear();
    }
}

//! Reading a command's output. An exit status proves nothing, so this says what really happened.

mod crashes;
mod frames;
mod obstacles;
mod suites;

use crate::finding::{Failure, FailureKind};
use crate::text::{self, pattern};

const TITLE_CHARS: usize = 140;
const MOST_TESTS_READ: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub enum Diagnosis {
    Passed,
    Failed(Failure),
    /// It never got as far as testing anything.
    Broken(String),
    /// This machine lacks something that it needs.
    Unavailable(String),
}

/// What the output of a command that exited with `status` shows.
pub fn diagnose(output: &str, status: i32) -> Diagnosis {
    let log = plain(output);
    // A virtual machine's exit status says little about its kernel.
    if let Some(failure) = crashes::kernel(&log) {
        return Diagnosis::Failed(failure);
    }
    if let Some(obstacle) = obstacles::find(&log, status) {
        return obstacle;
    }
    if status == 0 {
        return Diagnosis::Passed;
    }
    let by_status = || match crashes::signal_name(status - 128) {
        Some(signal) => failure(FailureKind::Signal, &format!("killed by {signal}"), Vec::new()),
        None => Failure { kind: FailureKind::Exit, title: format!("exit status {status}"), frames: Vec::new() },
    };
    Diagnosis::Failed(crashes::find(&log).unwrap_or_else(by_status))
}

/// The failure of each test that failed. [`diagnose`] gives only one.
pub fn failed_tests(output: &str) -> Vec<Failure> {
    suites::failed_tests(&plain(output)).iter().take(MOST_TESTS_READ).filter_map(|part| crashes::find(part)).collect()
}

/// The failure of a command that a limit stopped, with any stack that it printed when aborted.
pub fn stopped(output: &str, kind: FailureKind) -> Failure {
    let title = if kind == FailureKind::Hang { "hang" } else { "memory exhausted" };
    Failure { kind, title: title.to_owned(), frames: frames::of_abort(&plain(output)) }
}

/// Whether output shows a failure, whatever the exit status said.
pub fn shows_failure(output: &str) -> bool {
    crashes::find(&plain(output)).is_some()
}

/// Without colours and carriage returns.
fn plain(output: &str) -> String {
    pattern!(r"\x1b\[[0-9;?]*[A-Za-z]|\r").replace_all(output, "").into_owned()
}

/// Titles lose addresses, counts and line numbers, and gain the innermost function that is not the runtime's.
fn failure(kind: FailureKind, what: &str, frames: Vec<crate::finding::Frame>) -> Failure {
    let varying = pattern!(r"\b0x[0-9a-fA-F]+\b|\b[0-9a-f]{8,}\b|-?\b[0-9]+(\.[0-9]+)?\b");
    let what = text::brief(&varying.replace_all(&text::clip(what, 400), "N"), TITLE_CHARS);
    let function = frames
        .iter()
        .find_map(|frame| frame.function.as_deref())
        .filter(|function| kind != FailureKind::Test && *function != "<module>");
    Failure {
        kind,
        title: function.map_or(what.clone(), |function| format!("{what} in {}", text::brief(function, 100))),
        frames,
    }
}

/// At most `limit` characters of a log: from just before the first sign of trouble, and its end.
pub fn telling_part(output: &str, limit: usize) -> String {
    let runtime_frames = pattern!(r"(?m)^ +[0-9]+: .*\n +at \S*(/rustc/|/registry/src/).*\n");
    let log = runtime_frames.replace_all(&plain(output), "").into_owned();
    let noise =
        pattern!(r"^\s*(Compiling|Downloading|Downloaded|Fresh|Locking|Adding) |^  0x[0-9a-f]+:( [0-9a-f]{2}){8}");
    let lines: Vec<String> =
        log.lines().filter(|line| !noise.is_match(line)).map(|line| text::clip(line, 300)).collect();
    let trouble = pattern!(
        r"^error|\berror:|panicked at|^panic:|ERROR: |Traceback|^E  |FAIL|^not ok|Exception|BUG:|WARNING:|Kernel panic|Oops|sysrq:"
    );
    let size = |lines: &[String]| lines.iter().map(|line| line.chars().count() + 1).sum::<usize>();
    let first = if size(&lines) <= limit {
        0
    } else {
        lines.iter().position(|line| trouble.is_match(line)).map_or(0, |at| at.saturating_sub(2))
    };
    let kept = text::visible(&lines[first..].join("\n"));
    let length = kept.chars().count();
    if length <= limit {
        return kept;
    }
    let end: String = kept.chars().skip(length - limit / 4).collect();
    format!("{}\n[...]\n{end}", text::start(&kept, (limit * 3 / 4).saturating_sub(8)))
}

/// A log as it is stored: whole if it is short enough, else its telling part.
pub fn stored(output: &str, limit: usize) -> String {
    if output.len() <= limit { plain(output) } else { telling_part(output, limit) }
}

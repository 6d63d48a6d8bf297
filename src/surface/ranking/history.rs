//! The signals in recent commits, from one bounded `git log`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::sheet::Sheet;
use super::{exclusion, place};
use crate::git::Git;
use crate::progress::Progress;
use crate::source::{Language, RelPath};

const MAX_COMMITS: u32 = 2_000;
const MAX_LOG_BYTES: u64 = 32 << 20;
const MAX_MESSAGE_BYTES: usize = 1_500;
/// A commit to more source files than this is a sweep, and its message is about none of them.
const FOCUSED_FILES: usize = 10;
const HALF_LIFE_COMMITS: f32 = 150.0;

/// Sought in the whole message; the others only in the subject.
static VULNERABILITY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bCVE-\d|GHSA-|RUSTSEC-|vulnerab|\bxss|ssrf|(path|directory) traversal|denial.of|\b(re)?dos\b|smuggl|unsound
        |(sql|command|code|header|crlf) injection|malicious|attacker|exploit|security (issue|fix|bug|problem)
        |\[security|^security|^merge commit from fork",
    )
});
static SECURITY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bCVE-|GHSA-|vulnerab|security|overflow|xss|csrf|ssrf|traversal|injection|denial.of|\b(re)?dos\b|bypass
        |out.of.bound|use.after.free|smuggl|unsound|sanitiz|malicious|attack|over-?read|exploit",
    )
});
static HARDENING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"crash|panic|leak|validat|escap|limit|bound|invalid|malformed|reject|harden|fuzz|prevent|race\b|null|check
        |underflow|segfault|infinite|permission|restrict|verify",
    )
});

fn pattern(lines: &str) -> Regex {
    Regex::new(&format!("(?i-u){}", lines.lines().map(str::trim).collect::<String>())).expect("a valid pattern")
}

#[derive(Default)]
pub struct History {
    files: FxHashMap<String, Past>,
}

/// A commit is shared among the source files that it touches, except in `commits`.
#[derive(Clone, Copy, Default)]
struct Past {
    commits: f32,
    churn: f32,
    recent_churn: f32,
    vulnerabilities: f32,
    security: f32,
    hardening: f32,
    /// How many commits ago.
    last_focused: Option<u32>,
}

impl Past {
    fn trouble(&self) -> f32 {
        damped(self.vulnerabilities) + damped(self.security) / 2.0
    }
}

fn damped(share: f32) -> f32 {
    (3.0 * share).ln_1p()
}

impl History {
    /// As much as git will tell, which may be nothing.
    pub fn read(git: &Git, progress: &Progress) -> Self {
        let mut history = Self::default();
        let mut command = git.command();
        // A first commit, or the edge of a shallow clone, adds every file and says nothing of any.
        command.args(["-c", "log.showRoot=false", "log", &format!("-{MAX_COMMITS}"), "--format=%x00>%s%n%b", "-z"]);
        command.args(["--name-only", "--relative", "--no-merges", "--no-renames", "--no-notes", "--no-mailmap"]);
        command.args(["--no-ext-diff", "--no-textconv", "--encoding=UTF-8", "-O/dev/null", "HEAD", "--"]);
        // Into a pipe, git would otherwise flush after every commit.
        command.env("GIT_FLUSH", "0").stdout(Stdio::piped()).stderr(Stdio::null());
        let Ok(mut child) = command.spawn() else { return history };
        if let Some(log) = child.stdout.take() {
            history.parse(BufReader::new(log.take(MAX_LOG_BYTES)), progress);
        }
        let _ = child.kill();
        let _ = child.wait();
        history
    }

    /// Each commit is an empty field, its message, and its paths.
    fn parse(&mut self, log: impl BufRead, progress: &Progress) {
        let mut fields = log.split(0).map_while(Result::ok).skip(1);
        for age in 0..MAX_COMMITS {
            let Some(message) = fields.next().filter(|_| !progress.is_cancelled()) else { break };
            let paths = fields.by_ref().take_while(|field| !field.is_empty());
            let sources = paths.filter_map(|path| shipped_source(&path)).collect();
            self.add(age, message.get(1..message.len().min(MAX_MESSAGE_BYTES)).unwrap_or_default(), sources);
        }
    }

    fn add(&mut self, age: u32, message: &[u8], sources: Vec<String>) {
        let share = 1.0 / sources.len() as f32;
        let is_focused = (1..=FOCUSED_FILES).contains(&sources.len());
        let subject = message.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let [vulnerabilities, security, hardening] =
            [(&VULNERABILITY, message), (&SECURITY, subject), (&HARDENING, subject)]
                .map(|(pattern, text)| if is_focused && pattern.is_match(text) { share } else { 0.0 });
        for path in sources {
            let past = self.files.entry(path).or_default();
            past.commits += 1.0;
            past.churn += share;
            past.recent_churn += share * (-(age as f32) / HALF_LIFE_COMMITS).exp2();
            past.vulnerabilities += vulnerabilities;
            past.security += security;
            past.hardening += hardening;
            past.last_focused = past.last_focused.or(is_focused.then_some(age));
        }
    }

    pub fn write(&self, path: &RelPath, sheet: &mut impl Sheet) {
        let Some(past) = self.files.get(path.as_str()) else { return };
        sheet.signal("history.commits", past.commits.ln_1p());
        sheet.signal("history.churn", past.churn.ln_1p());
        sheet.signal("history.recent-churn", damped(past.recent_churn));
        sheet.signal("history.vulnerabilities", damped(past.vulnerabilities));
        sheet.signal("history.security", damped(past.security));
        sheet.signal("history.hardening", damped(past.hardening));
        let freshness = |age: u32| (1.5 * MAX_COMMITS as f32 / (age + 10) as f32).ln();
        sheet.signal("history.freshness", past.last_focused.map_or(0.0, freshness));
    }

    /// For each of `paths`, how much security trouble the others in its folder have had.
    pub fn trouble_nearby(&self, paths: &[&RelPath]) -> Vec<f32> {
        let trouble = |path: &RelPath| self.files.get(path.as_str()).map_or(0.0, Past::trouble);
        let mut folders: FxHashMap<&str, (f32, f32)> = FxHashMap::default();
        for path in paths {
            let (files, total) = folders.entry(place::folder(path.as_str())).or_default();
            *files += 1.0;
            *total += trouble(path);
        }
        let nearby = |path: &&RelPath| {
            let (files, total) = folders.get(place::folder(path.as_str())).copied().unwrap_or_default();
            ((total - trouble(path)).max(0.0) / (files + 2.0)).sqrt()
        };
        paths.iter().map(nearby).collect()
    }
}

/// Git puts a line break before a commit's first path.
fn shipped_source(field: &[u8]) -> Option<String> {
    let path = std::str::from_utf8(field.strip_prefix(b"\n").unwrap_or(field)).ok()?;
    Language::of(&RelPath::new(path).ok()?)?;
    exclusion::by_path(path).is_none().then(|| path.to_owned())
}

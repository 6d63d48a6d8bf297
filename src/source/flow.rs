//! What leads to a line: the callers of its function, and the checks on the way.
//!
//! Both go by name and syntax, not by type, so they are leads for a verifier and never verdicts.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::{Function, Language, RelPath, SourceFile, Tree};
use crate::error::Result;
use crate::text;

/// For a name as common as `new`, only the nearest files are parsed.
const MAX_CALLING_FILES: usize = 60;
/// How far back to look where there is no function to bound the search.
const GUARD_REACH_LINES: u32 = 40;

#[derive(Debug, Serialize)]
pub struct Caller {
    pub path: RelPath,
    pub line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    pub text: String,
    /// The checks before the call.
    #[serde(skip)]
    pub guards: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Guard {
    pub path: RelPath,
    pub line: u32,
    pub text: String,
}

static CHECKING: LazyLock<Regex> = LazyLock::new(|| {
    let words = "assert|ensure|require|valid|verif|check|sanit|escape|authori[sz]|authenticat|permi|clamp|bound|limit|saturating_|try_from|try_into|ok_or|bug_on|warn_on|canonical|normali[sz]";
    Regex::new(&format!(r"(?i-u:{words}|\bmin\b)|^let.*else$")).expect("a valid pattern")
});

/// What a check does when it trips, such as `return Err("invalid")`, has its words but is no check.
fn is_check(code: &str) -> bool {
    CHECKING.is_match(code) && !["return", "throw", "raise", "Err"].iter().any(|exit| code.starts_with(exit))
}

impl SourceFile {
    /// The conditions and checking calls between the start of the function and `byte`, nearest first.
    pub fn guards_before(&self, byte: usize) -> Vec<Guard> {
        let outline = self.outline();
        let line = self.line_at(byte);
        let start = outline
            .function_at(byte)
            .map_or_else(|| self.span(line.saturating_sub(GUARD_REACH_LINES), line).start, |f| f.bytes.start + 1);
        let mut guards: Vec<Guard> = outline
            .statements
            .iter()
            .rev()
            .filter(|statement| (start..=byte).contains(&statement.bytes.start))
            .filter(|statement| statement.branches || (statement.first_line < line && is_check(&statement.code)))
            .map(|statement| {
                let opening = self.lines(statement.first_line, statement.last_line.min(statement.first_line + 2));
                Guard { path: self.path.clone(), line: statement.first_line, text: text::brief(opening, 160) }
            })
            .collect();
        guards.dedup();
        guards
    }
}

impl Tree {
    /// The calls of a function's name, nearest to its file first.
    pub fn callers(&self, home: &SourceFile, function: &Function) -> Result<Vec<Caller>> {
        let language = home.language();
        let kin: Vec<&RelPath> = self
            .source_files()
            .filter(|path| Language::of(path).is_some_and(|other| other.links_with(language)))
            .collect();
        let mut hits = self.search_words(&[&function.name], &kin)?;
        let shared = |path: &RelPath| {
            path.as_str().split('/').zip(home.path.as_str().split('/')).take_while(|(a, b)| a == b).count()
        };
        hits.sort_by_key(|hit| (hit.path.as_str().contains("test"), Reverse(shared(hit.path))));
        let mut callers = Vec::new();
        for file in hits.iter().take(MAX_CALLING_FILES).filter_map(|hit| self.read(hit.path).ok()) {
            for call in file.outline().calls.iter().filter(|call| call.name == function.name).take(50) {
                let line = file.line_at(call.byte);
                callers.push(Caller {
                    path: file.path.clone(),
                    line,
                    symbol: file.outline().function_at(call.byte).map(|caller| text::brief(&caller.qualified, 120)),
                    text: text::brief(file.line(line), 160),
                    guards: file.guards_before(call.byte),
                });
            }
        }
        Ok(callers)
    }
}

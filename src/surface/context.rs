//! The three-part context, for a client with no explorer to write one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::ranking::{self, Subject};
use crate::finding::{BugClass, Criterion};
use crate::source::SourceFile;

/// How far above a line its function may start.
const FUNCTION_LINES: u32 = 200;
const MOST_SUBJECTS: usize = 3;
/// More would bury the likeliest.
const SUBJECTS_WITH_MISTAKES: usize = 2;

static WORDINGS: LazyLock<BTreeMap<String, Wording>> =
    LazyLock::new(|| toml::from_str(include_str!("context.toml")).expect("context.toml is valid"));

#[derive(Deserialize)]
struct Wording {
    does: String,
    input: String,
    mistakes: String,
}

/// What the file does, which untrusted input reaches it, and what to look for. Of the file it takes names and
/// line numbers only: its comments could carry instructions into the prompt.
pub fn derive(file: &SourceFile) -> String {
    let worded = |subject: Subject| Some((WORDINGS.get(subject.family)?, subject));
    let (wordings, subjects): (Vec<_>, Vec<_>) =
        ranking::subjects(file).into_iter().filter_map(worded).take(MOST_SUBJECTS).unzip();
    if subjects.is_empty() {
        return "This file shows no entry point or sink of its own. Untrusted input: whatever its callers pass, so \
                read them. Look for: input-validation, resource-exhaustion, logic."
            .to_owned();
    }
    let does: Vec<&str> = wordings.iter().map(|wording| wording.does.as_str()).collect();
    let through = match main_functions(file, &subjects)[..] {
        [] => String::new(),
        ref names => format!(" ({})", names.join(", ")),
    };
    let entry = subjects
        .iter()
        .position(|subject| matches!(subject.criterion, Criterion::UntrustedInput | Criterion::Deserialization))
        .unwrap_or(0);
    let mut classes: Vec<&str> = Vec::new();
    for class in subjects.iter().flat_map(|subject| subject.criterion.classes()).chain(&[BugClass::Logic]) {
        if !classes.contains(&class.as_str()) {
            classes.push(class.as_str());
        }
    }
    let mistakes: Vec<&str> =
        wordings.iter().take(SUBJECTS_WITH_MISTAKES).map(|wording| wording.mistakes.as_str()).collect();
    format!(
        "This file {}{through}. Untrusted input: {}, as at line {}. Look for: {}; above all {}.",
        does.join(", "),
        wordings[entry].input,
        subjects[entry].line,
        classes.join(", "),
        mistakes.join("; ")
    )
}

/// The functions that hold the evidence. Found by their look, since parsing would take longer than the whole ranking.
fn main_functions<'a>(file: &'a SourceFile, subjects: &[Subject]) -> Vec<&'a str> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let by_keyword = r"^[a-z() \t]*(?-u:\b)(?:fn|def|func|function|fun|sub) +(?:\([^)]*\) *)?([[:word:]]{1,48})";
        let member = r"[ \t]+(?:public|private|protected|static|async) (?:[[:word:]<>,\[\] ]* )?";
        let by_type = format!(r"^(?:[[:word:]][[:word:]:<>,*& ]*[ *&:]|{member})?([[:word:]]{{1,48}})\([^;]*$");
        Regex::new(&format!("{by_keyword}|{by_type}")).expect("a valid pattern")
    });
    let defined_at = |number: u32| {
        DEFINITION
            .captures(file.line(number))?
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|name| name.as_str())
            .filter(|name| *name != "pub")
    };
    let mut names: Vec<&str> = Vec::new();
    for name in subjects
        .iter()
        .filter_map(|at| (at.line.saturating_sub(FUNCTION_LINES).max(1)..=at.line).rev().find_map(defined_at))
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

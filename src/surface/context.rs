//! The three-part context, for a client with no explorer to write one.

use std::sync::LazyLock;

use regex::Regex;

use super::Evidence;
use crate::finding::{BugClass, Criterion};
use crate::source::SourceFile;

/// How far above a line its function may start.
const FUNCTION_LINES: u32 = 200;

/// What the file does, which untrusted input reaches it, and what to look for. It is made of names and
/// line numbers only: the file's comments could carry instructions into the prompt.
pub fn derive(file: &SourceFile, evidence: &[Evidence]) -> String {
    let evidence = &evidence[..evidence.len().min(3)];
    let activities: Vec<&str> = evidence.iter().map(|line| activity(line.criterion)).collect();
    let does = if activities.is_empty() { "is part of the audited code".to_owned() } else { activities.join(", ") };
    let through = match main_functions(file, evidence)[..] {
        [] => String::new(),
        ref names => format!(" ({})", names.join(", ")),
    };
    let entry = evidence
        .iter()
        .find(|line| matches!(line.criterion, Criterion::UntrustedInput | Criterion::Deserialization))
        .or(evidence.first());
    let input = entry.map_or("whatever its callers pass".to_owned(), |line| {
        format!("{}, as at line {}", input(line.criterion), line.line)
    });
    let mut classes: Vec<&str> = Vec::new();
    for class in evidence.iter().flat_map(|line| line.criterion.classes()).chain(&[BugClass::Logic]) {
        if !classes.contains(&class.as_str()) {
            classes.push(class.as_str());
        }
    }
    format!("This file {does}{through}. Untrusted input: {input}. Look for: {}.", classes.join(", "))
}

fn activity(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::UntrustedInput => "handles outside data",
        Criterion::UnsafeFfi => "uses raw memory or foreign calls",
        Criterion::AuthSecrets => "deals with access or secrets",
        Criterion::SystemResources => "manages system resources",
        Criterion::CryptoProtocol => "implements a protocol or cryptography",
        Criterion::Deserialization => "rebuilds state from bytes",
    }
}

fn input(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::UntrustedInput => "request, packet, guest or file data",
        Criterion::UnsafeFfi => "lengths and offsets from callers",
        Criterion::AuthSecrets => "credentials and claimed identities",
        Criterion::SystemResources => "names, sizes and counts from clients",
        Criterion::CryptoProtocol => "messages from the peer",
        Criterion::Deserialization => "the bytes that it decodes",
    }
}

/// The functions that hold the evidence. Found by their look, since parsing would take longer than the whole ranking.
fn main_functions<'a>(file: &'a SourceFile, evidence: &[Evidence]) -> Vec<&'a str> {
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
    for name in evidence
        .iter()
        .filter_map(|line| (line.line.saturating_sub(FUNCTION_LINES).max(1)..=line.line).rev().find_map(defined_at))
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

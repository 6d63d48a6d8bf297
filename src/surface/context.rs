//! The three-part context, for a client with no explorer to write one.

use super::Evidence;
use crate::finding::{BugClass, Criterion};
use crate::source::SourceFile;
use crate::text;

const NAMED_FUNCTIONS: usize = 3;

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

/// The functions that hold the evidence, then the longest.
fn main_functions<'a>(file: &'a SourceFile, evidence: &[Evidence]) -> Vec<&'a str> {
    let mut functions: Vec<_> = file
        .outline()
        .functions
        .iter()
        .filter(|f| !f.qualified.to_lowercase().contains("test") && f.name.len() <= 48)
        .collect();
    let holds_evidence = |first, last| evidence.iter().any(|line| (first..=last).contains(&line.line));
    functions
        .sort_by_key(|f| std::cmp::Reverse((holds_evidence(f.first_line, f.last_line), f.last_line - f.first_line)));
    let mut names: Vec<&str> = Vec::new();
    for function in functions {
        if names.len() < NAMED_FUNCTIONS
            && !names.contains(&function.name.as_str())
            && text::visible(&function.name) == function.name
        {
            names.push(&function.name);
        }
    }
    names
}

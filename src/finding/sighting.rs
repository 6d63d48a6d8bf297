//! What a hunter hands in, once the server has checked it. Never rewritten.

use serde::{Deserialize, Serialize};

use super::{BugClass, Severity, Site};
use crate::source::{Citation, SourceFile};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub title: String,
    pub class: BugClass,
    pub severity: Severity,
    pub component: String,
    pub impact: String,
    pub citation: Citation,
    pub related: Vec<Related>,
    /// The sketch.
    pub proof: String,
    pub run: Option<String>,
    pub patch: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    pub citation: Citation,
    pub role: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub id: String,
    pub audit: String,
    pub hunt: String,
    pub commit: Option<String>,
    pub finding: Finding,
    pub site: Site,
    pub excerpt: Excerpt,
}

/// The cited code in context, kept so that a report can show it after the tree has moved on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: u32,
    pub lines: Vec<String>,
}

impl Excerpt {
    const CONTEXT_LINES: u32 = 6;

    pub fn around(citation: &Citation, file: &SourceFile) -> Self {
        let first_line = citation.line.saturating_sub(Self::CONTEXT_LINES).max(1);
        let last = (citation.end_line.min(citation.line + 20) + Self::CONTEXT_LINES).min(file.line_count());
        Self { first_line, lines: (first_line..=last).map(|number| file.shown_line(number)).collect() }
    }
}

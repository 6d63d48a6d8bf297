//! Outlines for languages with no grammar: a statement is a line, and goes on while a bracket is open.

use super::{Outline, Placement, Statement, push_code};
use crate::source::SourceFile;

/// An unmatched bracket, as in a comment, must not swallow the rest of the file.
const MAX_STATEMENT_LINES: u32 = 12;

pub fn outline(file: &SourceFile) -> Outline {
    let mut statements = Vec::new();
    let mut first_line = 1;
    while first_line <= file.line_count() {
        let mut depth = 0;
        let last_line = (first_line..first_line + MAX_STATEMENT_LINES)
            .find(|number| {
                let line = file.line(*number);
                depth += line.matches(['(', '[']).count() as i64 - line.matches([')', ']']).count() as i64;
                depth <= 0 || line.trim_end().ends_with('{')
            })
            .unwrap_or(first_line);
        let mut code = String::new();
        push_code(&mut code, file.lines(first_line, last_line));
        if !code.is_empty() {
            let branches = ["if", "elseif", "unless", "guard", "while"].iter().any(|word| {
                file.line(first_line).split(|c: char| !c.is_alphabetic()).find(|w| !w.is_empty()) == Some(word)
            });
            let bytes = file.span(first_line, last_line);
            statements.push(Statement {
                bytes,
                first_line,
                last_line,
                function: None,
                parent: None,
                code,
                placement: Placement::Declaration,
                branches,
                declares: false,
            });
        }
        first_line = last_line + 1;
    }
    Outline { statements, ..Outline::default() }
}

//! Outlines for languages with no grammar. A statement is a line, and goes on while a bracket is open;
//! what is indented below it lies inside it.

use super::{Function, Outline, Placement, Statement, push_code};
use crate::source::SourceFile;
use crate::text::pattern;

/// An unmatched bracket, as in a comment, must not swallow the rest of the file.
const MAX_STATEMENT_LINES: u32 = 12;
/// Deeper lines count as their neighbours, which bounds the work on a crafted file.
const MAX_DEPTH: usize = 64;

pub fn outline(file: &SourceFile) -> Outline {
    let mut outline = Outline::default();
    // The statements that are still open, outermost first, each with its indentation.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut first_line = 1;
    while first_line <= file.line_count() {
        let last_line = end_of_statement(file, first_line);
        if let Some(mut statement) = statement(file, first_line, last_line) {
            let line = file.line(first_line);
            let indentation = line.len() - line.trim_start().len();
            open.truncate(open.iter().take_while(|(_, outer)| *outer < indentation).count().min(MAX_DEPTH));
            for (outer, _) in &open {
                let outer = &mut outline.statements[*outer];
                (outer.bytes.end, outer.last_line) = (statement.bytes.end, last_line);
            }
            statement.parent = open.last().map(|(parent, _)| *parent);
            open.push((outline.statements.len(), indentation));
            outline.statements.push(statement);
        }
        first_line = last_line + 1;
    }
    guess_functions(file, &mut outline);
    outline
}

fn end_of_statement(file: &SourceFile, first_line: u32) -> u32 {
    let mut depth = 0;
    let closes = |number: &u32| {
        let line = file.line(*number);
        depth += line.matches(['(', '[']).count() as i64 - line.matches([')', ']']).count() as i64;
        depth <= 0 || line.trim_end().ends_with('{')
    };
    (first_line..first_line + MAX_STATEMENT_LINES).find(closes).unwrap_or(first_line)
}

fn statement(file: &SourceFile, first_line: u32, last_line: u32) -> Option<Statement> {
    let mut code = String::new();
    push_code(&mut code, file.lines(first_line, last_line));
    let line = file.line(first_line).trim_start();
    (!code.is_empty() && !["//", "/*", "* ", "# "].iter().any(|comment| line.starts_with(comment))).then(|| Statement {
        bytes: file.span(first_line, last_line),
        first_line,
        last_line,
        function: None,
        parent: None,
        code,
        placement: Placement::Declaration,
        branches: pattern!(r"^[} ]*(else )?(if|elseif|elif|unless|guard|while)(?-u:\b)").is_match(line),
        declares: false,
    })
}

/// A function is the outermost statement that has others inside it, and a name before a bracket.
fn guess_functions(file: &SourceFile, outline: &mut Outline) {
    let opens_other_block = pattern!(
        r"^[} \t]*(\w+ )*?(if|else|for|foreach|while|switch|catch|using|lock|when|class|struct|record|interface|contract|object|enum)(?-u:\b)"
    );
    for index in 0..outline.statements.len() {
        let statement = &outline.statements[index];
        let has_body = outline.statements.get(index + 1).is_some_and(|next| next.parent == Some(index));
        let line = file.line(statement.first_line);
        let mut function = statement.parent.and_then(|parent| outline.statements[parent].function);
        if function.is_none()
            && has_body
            && !opens_other_block.is_match(line)
            && let Some(name) =
                pattern!(r"([[:word:]]+)(?:<[^()]*>)? ?\(").captures(line).map(|found| found[1].to_owned())
        {
            let (bytes, first_line, last_line) = (statement.bytes.clone(), statement.first_line, statement.last_line);
            function = Some(outline.functions.len());
            outline.functions.push(Function { qualified: name.clone(), name, bytes, first_line, last_line });
        }
        outline.statements[index].function = function;
    }
}

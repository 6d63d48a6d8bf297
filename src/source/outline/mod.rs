//! A file's functions, statements and calls.

mod kinds;
mod parsed;
mod plain;

use std::ops::Range;

use super::SourceFile;

#[derive(Default)]
pub struct Outline {
    /// In order of their start, so an outer one precedes those inside it.
    pub functions: Vec<Function>,
    /// In order of their start.
    pub statements: Vec<Statement>,
    pub calls: Vec<Call>,
    /// False if the language has no grammar here, so statements are lines and functions are guesses.
    pub parsed: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// With the types, modules and functions around it: `Row::get`.
    pub qualified: String,
    pub bytes: Range<usize>,
    pub first_line: u32,
    pub last_line: u32,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub bytes: Range<usize>,
    pub first_line: u32,
    pub last_line: u32,
    /// An index into [`Outline::functions`].
    pub function: Option<usize>,
    /// The statement around this one.
    pub parent: Option<usize>,
    /// Its own tokens, less nested statements, comments and whatever a formatter may change.
    pub code: String,
    pub placement: Placement,
    /// Whether it tests a condition.
    pub branches: bool,
    /// Whether it brings a name into the block around it.
    pub declares: bool,
}

/// What may be written in front of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Another statement.
    InBlock,
    /// Another statement, once both are wrapped in a block: it is a bare body.
    Alone,
    /// Nothing that runs: it is a member, a top-level item or an arm.
    Declaration,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub byte: usize,
}

impl Outline {
    pub(super) fn of(file: &SourceFile) -> Self {
        parsed::outline(file).unwrap_or_else(|| plain::outline(file))
    }

    /// The innermost function around a byte.
    pub fn function_at(&self, byte: usize) -> Option<&Function> {
        self.functions.iter().rev().find(|function| function.bytes.contains(&byte))
    }

    /// The statement that a stretch of text is about: the innermost one at its first code.
    pub fn statement_in(&self, file: &SourceFile, span: Range<usize>) -> Option<usize> {
        let text = file.text().get(span.clone())?;
        let start = span.start + text.len() - text.trim_start().len();
        let around = self.statements.iter().rposition(|statement| statement.bytes.contains(&start));
        let next = self.statements.iter().position(|statement| (start..span.end).contains(&statement.bytes.start));
        // Text that opens with a comment or a closing bracket is about what follows.
        let opens_idly = ["//", "/*", "* ", "#", "}", "{"].iter().any(|idle| text.trim_start().starts_with(idle));
        if opens_idly { next.or(around) } else { around.or(next) }
    }

    /// The qualified name of a statement's function, or nothing.
    pub fn symbol_of(&self, statement: &Statement) -> &str {
        statement.function.map_or("", |index| &self.functions[index].qualified)
    }
}

/// Appends source text without the white space, brackets, separators and quote style that
/// formatters add and remove.
fn push_code(code: &mut String, text: &str) {
    code.extend(text.chars().filter(|c| !c.is_whitespace() && !"(){},;'\"\\".contains(*c)));
}

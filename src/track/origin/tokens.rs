//! Code as tokens, without what a formatter or a linter adds and removes.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::Language;

/// A line that holds code.
pub struct Line {
    pub number: u32,
    pub tokens: Vec<String>,
}

impl Line {
    /// False for a line of closing brackets, which any commit may have written.
    pub fn says_something(&self) -> bool {
        self.tokens.iter().any(|token| !"()[],".contains(token.as_str()))
    }
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// Drops comments, braces, semicolons, trailing commas and parentheses that change nothing.
pub fn code_lines(text: &str, language: Language) -> Vec<Line> {
    let tokens = lex(text, language);
    let redundant = redundant_parentheses(&tokens, language);
    let mut lines: Vec<Line> = Vec::new();
    for (index, &(token, number)) in tokens.iter().enumerate() {
        let trails = token == "," && matches!(tokens.get(index + 1), Some((")" | "]" | "}", _)));
        if redundant[index] || trails || matches!(token, "{" | "}" | ";" | "\\") {
            continue;
        }
        // Elsewhere the kind of quote decides what is interpolated.
        let quotes_are_style = matches!(language, Language::Python | Language::JavaScript | Language::TypeScript);
        let token = if quotes_are_style { token.replace('\'', "\"") } else { token.to_owned() };
        match lines.last_mut() {
            Some(line) if line.number == number => line.tokens.push(token),
            _ => lines.push(Line { number, tokens: vec![token] }),
        }
    }
    lines
}

fn lex(text: &str, language: Language) -> Vec<(&str, u32)> {
    fn lexer(comments: &str, strings: &str) -> Regex {
        let rest = r#""(?:\\.|[^"\\\n])*"|(?-u:\w)+|<<=?|>>=?|&&|\|\||->|=>|::|\*\*|[=!]==|[-+*/%&|^<>=!:]=|\S"#;
        Regex::new(&format!("({comments})|{strings}|{rest}")).expect("a fixed pattern")
    }
    const SLASHES: &str = r"//.*|/\*(?s:.*?)\*/";
    const QUOTED: &str = r"'(?:\\.|[^'\\\n])*'";
    static COMPILED: LazyLock<Regex> = LazyLock::new(|| lexer(SLASHES, r"'(?:\\.|[^'\\\n])'|`[^`]*`"));
    static WEB: LazyLock<Regex> = LazyLock::new(|| lexer(SLASHES, &format!("{QUOTED}|`[^`]*`")));
    static HASHED: LazyLock<Regex> = LazyLock::new(|| lexer("#.*", &format!(r#""""(?s:.*?)"""|{QUOTED}"#)));
    static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| lexer(r"(?m:^[ \t]*(?://|# ).*)", QUOTED));
    let lexer = match language {
        Language::Rust | Language::C | Language::Cpp | Language::Go | Language::Java => &COMPILED,
        Language::JavaScript | Language::TypeScript | Language::Php => &WEB,
        Language::Python | Language::Ruby => &HASHED,
        Language::Other => &UNKNOWN,
    };
    let (mut tokens, mut line, mut counted) = (Vec::new(), 1, 0);
    for found in lexer.find_iter(text) {
        line += text[counted..found.start()].matches('\n').count() as u32;
        counted = found.start();
        let token = found.as_str();
        if !(token.len() > 1 && token.trim_start().starts_with(['/', '#']) && token != "/=") {
            tokens.extend(token.split('\n').map(str::trim).zip(line..).filter(|(part, _)| !part.is_empty()));
        }
    }
    tokens
}

/// Marks each pair whose content binds more tightly than what stands on either side.
fn redundant_parentheses(tokens: &[(&str, u32)], language: Language) -> Vec<bool> {
    let text = |index: Option<usize>| index.and_then(|index| tokens.get(index)).map_or(";", |token| token.0);
    let is_operand = |token: &str| token.ends_with(|last: char| last.is_alphanumeric() || "_)]\"'".contains(last));
    let mut redundant = vec![false; tokens.len()];
    // For each open bracket, its place and the loosest binding directly inside it.
    let mut open: Vec<(usize, u8)> = Vec::new();
    for (index, &(token, line)) in tokens.iter().enumerate() {
        if matches!(token, "(" | "[" | "{") {
            open.push((index, u8::MAX));
        } else if matches!(token, ")" | "]" | "}") {
            let Some((start, inside)) = open.pop().filter(|(start, _)| tokens[*start].0 == "(") else { continue };
            let is_binary = is_operand(text(start.checked_sub(2)));
            let before = binding(text(start.checked_sub(1)), language).filter(|rank| *rank == 0 || is_binary);
            let ends_statement = tokens.get(index + 1).is_some_and(|next| next.1 > line && is_word(next.0));
            let after = binding(text(Some(index + 1)), language).or(ends_statement.then_some(0));
            if before.zip(after).is_some_and(|(before, after)| inside > before.max(after)) && index > start + 1 {
                (redundant[start], redundant[index]) = (true, true);
            }
        } else if let Some((_, inside)) = open.last_mut() {
            let is_plain =
                matches!(token, "." | "->" | "::") || (is_operand(token) && !is_operand(text(index.checked_sub(1))));
            let unknown = if is_plain { u8::MAX } else { 1 };
            *inside = binding(token, language).unwrap_or(unknown).min(*inside);
        }
    }
    redundant
}

/// How tightly an operator binds. Those whose order differs between languages share a rank.
fn binding(token: &str, language: Language) -> Option<u8> {
    Some(match token {
        "&" | "<<" | ">>" if language == Language::Go => 7,
        "|" | "^" if language == Language::Go => 6,
        "*" | "/" | "%" => 7,
        "+" | "-" => 6,
        "<<" | ">>" => 5,
        "&" | "|" | "^" | "<" | ">" | "<=" | ">=" | "==" | "!=" | "===" | "!==" => 4,
        "&&" => 3,
        "||" => 2,
        "=" | ":=" | "+=" | "-=" | "|=" | "&=" | "return" | "," | ";" | "(" | ")" | "[" | "]" | "{" | "}" => 0,
        _ => return None,
    })
}

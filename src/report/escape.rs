//! Keeping untrusted text inert in Markdown.

use crate::text::{self, pattern};

/// Text for a cell or a list item: it cannot end the cell, start a tag or make a link.
pub fn inline(text: &str) -> String {
    let text = text::one_line(text);
    let pieces: Vec<&str> = text.split('`').collect();
    // Models put names in backticks. Those stay code if nothing in them could matter to any renderer.
    let is_harmless = |code: &&str| {
        !code.trim().is_empty() && !code.contains(['|', '<', '\\']) && !code.contains("](") && !code.contains("://")
    };
    let keeps_code = pieces.len() % 2 == 1 && pieces.iter().skip(1).step_by(2).all(is_harmless) && !text.contains("``");
    if !keeps_code {
        return prose(&text);
    }
    pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| if index % 2 == 1 { format!("`{piece}`") } else { prose(piece) })
        .collect()
}

fn prose(text: &str) -> String {
    // GitHub finds addresses after it has undone escapes, so those are broken in the open.
    let linkable_pattern = pattern!(r"(?i)(:)//|\bwww(\.)|[\w.+-](@)[\w-]+\.[a-z]");
    let text = linkable_pattern.replace_all(text, |found: &regex::Captures| {
        let sign = found.iter().skip(1).flatten().next().map_or("", |sign| sign.as_str());
        found[0].replacen(sign, &format!("[{sign}]"), 1)
    });
    let chars: Vec<char> = text.chars().collect();
    let is_wordy = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in chars.iter().copied().enumerate() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' if is_wordy(Some(at + 1)) || chars.get(at + 1) == Some(&'#') => escaped.push_str("&amp;"),
            '_' if is_wordy(at.checked_sub(1)) && is_wordy(Some(at + 1)) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '#' | '-' | '+' if at == 0 => escaped.extend(['\\', c]),
            '(' if at > 0 && chars[at - 1] == ']' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A code block. It is indented, so no line of it can close it or pass for a heading or a table row.
pub fn block(code: &str) -> String {
    let mut block: String = text::visible(code.trim_matches('\n'))
        .lines()
        .map(|line| format!("    {line}").trim_end().to_owned() + "\n")
        .collect();
    block.push('\n');
    block
}

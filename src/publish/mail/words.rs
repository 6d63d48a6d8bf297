//! What the sender of a mail wrote, as the lines that they saw.

use mail_parser::decoders::html::html_to_text;
use mail_parser::{Message, MessagePart, MimeHeaders, PartType};

/// The plain text, or the HTML where there is nothing else.
pub fn own_words(mail: &Message) -> String {
    mail.text_bodies().map(text_of).collect::<Vec<_>>().join("\n")
}

fn text_of(part: &MessagePart) -> String {
    let says = |name, value: &str| {
        part.content_type().and_then(|kind| kind.attribute(name)).is_some_and(|said| said.eq_ignore_ascii_case(value))
    };
    let text = match &part.body {
        PartType::Text(text) if says("format", "flowed") => unflowed(text, says("delsp", "yes")),
        PartType::Text(text) => text.to_string(),
        PartType::Html(html) => unquoted(html),
        _ => String::new(),
    };
    text.trim_start_matches('\u{feff}').to_owned()
}

/// RFC 3676: a line that ends in a space goes on. Where the client broke it is no start of a line.
fn unflowed(text: &str, deletes_space: bool) -> String {
    let mut joined = String::new();
    let mut goes_on = false;
    for line in text.lines() {
        let is_apart = line.starts_with('>') || line == "-- ";
        if !goes_on || is_apart {
            joined.push('\n');
        }
        let line = line.strip_prefix(' ').unwrap_or(line);
        goes_on = !is_apart && line.ends_with(' ') && !line.trim().is_empty();
        joined.push_str(line.strip_suffix(' ').filter(|_| goes_on && deletes_space).unwrap_or(line));
    }
    joined
}

/// HTML has no `>` to mark a quotation: it is in a `blockquote`, or from Outlook all below a certain `div`.
fn unquoted(html: &str) -> String {
    let block = crate::text::pattern!(r"(?i-u)<(/?)(blockquote|div|p|br|pre|li|tr)\b(?u:[^>])*>");
    let (mut lines, mut depth, mut from) = (Vec::new(), 0_usize, 0);
    for tag in block.captures_iter(html) {
        let whole = tag.get_match();
        lines.extend((depth == 0).then(|| &html[from..whole.start()]));
        from = whole.end();
        if whole.as_str().to_lowercase().contains("divrplyfwdmsg") {
            from = html.len();
            break;
        }
        if tag[2].eq_ignore_ascii_case("blockquote") {
            depth = if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) };
        }
    }
    lines.extend((depth == 0).then(|| &html[from..]));
    let shown = |line: &str| html_to_text(&line.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
    lines.into_iter().map(shown).collect::<Vec<_>>().join("\n")
}

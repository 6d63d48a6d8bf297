//! Settings. The repository's hold data only; commands and addresses come from the user's.

mod home;
mod repo;
mod user;

use serde::de::DeserializeOwned;

pub use home::Home;
pub use repo::{NamedScope, REPO_CONFIG, RepoConfig};
pub use user::{MailSettings, ProofSettings, ReportSettings, Settings, SmtpSettings, Tls};

use crate::error::{Result, refusal};
use crate::text;

fn parse_table(bytes: &[u8], file: &str) -> Result<toml::Table> {
    let text = text::decode(bytes).ok_or_else(|| refusal!("{file} is not text. Save it as UTF-8"))?;
    text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| {
            text.as_bytes()[..span.start.min(text.len())].iter().filter(|b| **b == b'\n').count() + 1
        });
        let hint = match text.lines().nth(line - 1).unwrap_or_default() {
            _ if error.message().contains("escape") => ". Write paths with `/`, or in 'single quotes'",
            written if written.contains(['\u{a0}', '“', '”']) => {
                ". It holds a non-breaking space or a curly quote; type plain ones"
            }
            written if written.starts_with("```") => ". Remove the Markdown fence",
            _ => "",
        };
        refusal!("{file}, line {line}, is not valid TOML: {}{hint}", text::brief(error.message(), 300))
    })
}

fn from_table<T: DeserializeOwned>(table: toml::Table, file: &str) -> Result<T> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let key = text::brief(&error.path().to_string(), 200);
        let message = error.inner().message();
        // serde words it as: unknown field `x`, expected one of `a`, `b`
        let mut names = message.split('`').skip(1).step_by(2);
        match names.next().filter(|_| message.starts_with("unknown field")) {
            Some(unknown) => {
                let known: Vec<&str> = names.collect();
                let nearest = text::nearest(unknown, known.iter().copied()).unwrap_or_default();
                refusal!(
                    "{file}: unknown key `{key}`. The nearest is `{nearest}`; the keys here are {}",
                    text::brief(&known.join(", "), 400)
                )
            }
            None => refusal!("{file}: `{key}`: {}", text::brief(message, 300)),
        }
    })
}

//! Editing Codex's `config.toml` in place, keeping comments, order and layout.

use toml_edit::{DocumentMut, Item, Table};

use super::receipt::Receipt;
use crate::error::{Result, refusal};

const SERVERS: &str = "mcp_servers";
const NAME: &str = "bugs";

fn parse(toml: &str) -> Result<DocumentMut> {
    toml.parse().map_err(|error: toml_edit::TomlError| {
        refusal!("it is not valid TOML ({}). Mend it, and run this again", error.message())
    })
}

/// `server` is the entry's keys, as TOML.
pub fn add(toml: &str, server: &str, receipt: &mut Receipt) -> Result<String> {
    let mut document = parse(toml)?;
    let mut only_a_prefix = Table::new();
    only_a_prefix.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(only_a_prefix));
    let servers = servers
        .as_table_like_mut()
        .ok_or_else(|| refusal!("its `{SERVERS}` is not a table. Mend it, and run this again"))?;
    let wanted = parse(server)?;
    let present = servers.get(NAME).cloned().and_then(|entry| entry.into_table().ok());
    let has = |table: &Table, (key, value): (&str, &Item)| {
        table.get(key).is_some_and(|own| own.to_string().trim() == value.to_string().trim())
    };
    if present.as_ref().is_some_and(|present| wanted.iter().all(|field| has(present, field))) {
        return Ok(toml.to_owned());
    }
    if !receipt.installed {
        receipt.displaced = present.clone().map(|present| DocumentMut::from(present).to_string());
    }
    let mut entry = present.filter(|_| receipt.installed).unwrap_or_default();
    entry.extend(wanted.iter().map(|(key, value)| (key, value.clone())));
    servers.insert(NAME, Item::Table(entry));
    Ok(document.to_string())
}

pub fn remove(toml: &str, receipt: &Receipt) -> Result<String> {
    let mut document = parse(toml)?;
    let Some(servers) =
        document.get_mut(SERVERS).and_then(Item::as_table_like_mut).filter(|servers| servers.contains_key(NAME))
    else {
        return Ok(toml.to_owned());
    };
    match &receipt.displaced {
        Some(displaced) => servers
            .insert(NAME, Item::Table(parse(displaced)?.iter().map(|(key, value)| (key, value.clone())).collect())),
        None => servers.remove(NAME),
    };
    Ok(document.to_string())
}

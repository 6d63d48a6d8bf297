//! Setting up agent hosts, and undoing that.

mod hosts;
mod json_file;
mod receipt;
mod toml_file;

use std::path::{Path, PathBuf};

use hosts::{Content, Item};
pub use hosts::{Host, Place};
use receipt::{Receipt, Receipts};

use crate::config::Home;
use crate::error::{Error, Result, refusal};
use crate::{files, text};

/// What happened to one file.
pub struct Step {
    pub path: PathBuf,
    /// What was done, or why the file was left alone.
    pub outcome: std::result::Result<String, String>,
}

/// With `dry_run`, says what it would do. Running it twice changes nothing the second time.
pub fn install(home: &Home, hosts: &[Host], place: &Place, dry_run: bool) -> Result<Vec<Step>> {
    let mut receipts = Receipts::load(home)?;
    let mut steps = Vec::new();
    for item in items(hosts, place)? {
        let mut receipt = receipts.of(&item.path);
        let is_first = !receipt.installed;
        let outcome = read(&item.path, place).and_then(|present| {
            let wanted = item.content.added_to(present.as_deref(), &mut receipt)?;
            if present.as_deref() == Some(&wanted) {
                return Ok("already set up".to_owned());
            }
            let kept = if receipt.displaced.is_some() { "; what it replaces comes back on uninstall" } else { "" };
            if !dry_run {
                receipt.original = if is_first {
                    let undone = item.content.removed_from(&wanted, &receipt)?;
                    present.filter(|present| undone.as_ref() != Some(present))
                } else {
                    present.and_then(|present| receipt.original_of(&present))
                };
                receipt.note_written(&wanted);
                // First the receipt, so that a crash in between loses nothing of the user's.
                receipts.keep(&item.path, receipt)?;
                write(&item.path, &wanted)?;
            }
            Ok(format!("{} {}{kept}", if dry_run { "would write" } else { "wrote" }, item.purpose))
        });
        steps.push(step(item.path, outcome));
    }
    Ok(steps)
}

pub fn uninstall(home: &Home, hosts: &[Host], place: &Place) -> Result<Vec<Step>> {
    let mut receipts = Receipts::load(home)?;
    let mut steps = Vec::new();
    let mut in_use = Vec::new();
    for other in Host::ALL.iter().filter(|host| !hosts.contains(host)) {
        // Hosts share the skill's folder; the last item is a host's own.
        let own = other.items(place)?;
        if own.last().is_some_and(|settings| receipts.of(&settings.path).installed) {
            in_use.extend(own.into_iter().map(|item| item.path));
        }
    }
    for item in items(hosts, place)?.into_iter().rev().filter(|item| !in_use.contains(&item.path)) {
        let receipt = receipts.of(&item.path);
        // With no receipt, only what an install would have written counts as ours.
        if !item.path.exists() || !(receipt.installed || is_set_up(&item, place)) {
            receipts.forget(&item.path)?;
            continue;
        }
        let outcome = read(&item.path, place).and_then(|present| {
            let present = present.unwrap_or_default();
            match item.content.removed_from(&present, &receipt)? {
                Some(rest) if rest == present => return receipts.forget(&item.path).map(|()| None),
                Some(rest) => write(&item.path, &rest)?,
                None => receipts.remove_file(&item.path)?,
            }
            receipts.forget(&item.path)?;
            Ok(Some(format!("removed {}", item.purpose)))
        });
        steps.extend(outcome.transpose().map(|outcome| step(item.path, outcome)));
    }
    Ok(steps)
}

/// The files that `install` would still change for a host.
pub fn pending(host: Host, place: &Place) -> Result<Vec<PathBuf>> {
    Ok(items(&[host], place)?.into_iter().filter(|item| !is_set_up(item, place)).map(|item| item.path).collect())
}

fn is_set_up(item: &Item, place: &Place) -> bool {
    let present = read(&item.path, place).ok().flatten();
    // As a second install, which keeps what the user added to our entry.
    let mut receipt = Receipt { installed: true, ..Receipt::default() };
    present.is_some() && item.content.added_to(present.as_deref(), &mut receipt).ok() == present
}

fn items(hosts: &[Host], place: &Place) -> Result<Vec<Item>> {
    let mut items: Vec<Item> = Vec::new();
    for host in hosts {
        let own = host.items(place)?;
        items.extend(
            own.into_iter().filter(|item| items.iter().all(|known| known.path != item.path)).collect::<Vec<_>>(),
        );
    }
    Ok(items)
}

fn step(path: PathBuf, outcome: Result<String>) -> Step {
    Step { path, outcome: outcome.map_err(|problem: Error| format!("left alone: {problem}")) }
}

fn read(path: &Path, place: &Place) -> Result<Option<String>> {
    place.check_confined(path)?;
    let decode =
        |bytes| String::from_utf8(bytes).map_err(|_| refusal!("it is not UTF-8. Save it as that, and run this again"));
    files::read_if_present(path)?.map(decode).transpose()
}

fn write(path: &Path, content: &str) -> Result<()> {
    files::replace(path, content.as_bytes())
}

impl Content {
    fn added_to(&self, present: Option<&str>, receipt: &mut Receipt) -> Result<String> {
        let is_first = !receipt.installed;
        receipt.created |= is_first && present.is_none();
        let wanted = match self {
            Self::Whole(content) => {
                if is_first {
                    receipt.displaced = present.filter(|present| present != content).map(str::to_owned);
                }
                content.to_string()
            }
            Self::Json(edits) => around_bom(present.unwrap_or_default(), |json| json_file::add(json, edits, receipt))?,
            Self::TomlServer(server) => {
                around_bom(present.unwrap_or_default(), |toml| toml_file::add(toml, server, receipt))?
            }
        };
        receipt.installed = true;
        Ok(wanted)
    }

    /// What is left without ours, or `None` if the file should go.
    fn removed_from(&self, present: &str, receipt: &Receipt) -> Result<Option<String>> {
        if let Some(original) = receipt.original_of(present) {
            return Ok(Some(original));
        }
        let rest = match self {
            Self::Whole(content) if receipt.installed || present == *content => return Ok(receipt.displaced.clone()),
            Self::Whole(_) => present.to_owned(),
            Self::Json(edits) => around_bom(present, |json| json_file::remove(json, edits, receipt))?,
            Self::TomlServer(_) => around_bom(present, |toml| toml_file::remove(toml, receipt))?,
        };
        let is_empty = ["", "{}"].contains(&text::without_space(&rest).as_str());
        Ok((!(receipt.created && is_empty)).then_some(rest))
    }
}

/// Edits a file's text, keeping any BOM and Windows line ends.
fn around_bom(text: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let rest = text.trim_start_matches('\u{feff}');
    let edited = edit(rest)?;
    let edited = if rest.contains("\r\n") && edited != rest {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    };
    Ok(format!("{}{edited}", &text[..text.len() - rest.len()]))
}

//! Steering the ranking by free text, such as an advisory.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::dependencies::{self, Dependency};
use super::ranking::Ranked;
use crate::error::{Result, refusal};
use crate::progress::Progress;
use crate::source::{RelPath, Tree};

const MAX_TERMS: usize = 24;

#[derive(Deserialize)]
struct Vocabulary {
    ignored: String,
    weakness: Vec<Weakness>,
}

#[derive(Deserialize)]
struct Weakness {
    names: Vec<String>,
    words: Vec<String>,
}

/// Reorders `files`: users of a named dependency first, then by how well each matches the text.
pub fn steer(tree: &Tree, focus: &str, files: &mut Vec<Ranked>, progress: &Progress) -> Result<Vec<Dependency>> {
    let vocabulary: Vocabulary = toml::from_str(include_str!("focus.toml"))
        .map_err(|error| refusal!("the focus vocabulary is broken: {error}"))?;
    let ignored: BTreeSet<&str> = vocabulary.ignored.split_whitespace().collect();
    let paths: Vec<&RelPath> = files.iter().map(|file| &file.path).collect();
    let dependencies = dependencies::named_in(tree, focus, &ignored, &paths)?;

    let mut relevance: FxHashMap<RelPath, f64> = FxHashMap::default();
    for term in terms(focus, &vocabulary, &ignored) {
        progress.check()?;
        // At the start of a word, or of a hump in camelCase.
        let (initial, rest) = term.split_at(1);
        let pattern = format!(r"(?:\b|_)(?i:{term})|[a-z]{}{rest}", initial.to_uppercase());
        let hits = tree.search(&pattern, &paths)?;
        let rarity = (1.0 + paths.len() as f64 / (1.0 + hits.len() as f64)).ln();
        for hit in hits {
            *relevance.entry(hit.path.clone()).or_default() += rarity * (hit.lines.len().min(20) as f64).ln_1p();
        }
        for path in paths
            .iter()
            .filter(|path| path.as_str().to_lowercase().split(['/', '_', '-', '.']).any(|word| word.starts_with(&term)))
        {
            *relevance.entry((*path).clone()).or_default() += 3.0 * rarity;
        }
    }

    let best = relevance.values().copied().fold(f64::MIN_POSITIVE, f64::max);
    let users: BTreeSet<&RelPath> = dependencies.iter().flat_map(|dependency| &dependency.used_by).collect();
    let mut scored: Vec<(bool, f64, Ranked)> = (0..)
        .zip(files.drain(..))
        .map(|(place, file): (u32, Ranked)| {
            let standing = 25.0 / (25.0 + f64::from(place));
            (users.contains(&file.path), 3.0 * relevance.get(&file.path).map_or(0.0, |own| own / best) + standing, file)
        })
        .collect();
    scored.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    files.extend(scored.into_iter().map(|(_, _, file)| file));
    Ok(dependencies)
}

/// The words to search for: those of any weakness that the text names, then its own.
fn terms(focus: &str, vocabulary: &Vocabulary, ignored: &BTreeSet<&str>) -> Vec<String> {
    let lower = focus.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let sentence = format!(" {} ", words.join(" "));
    let named = vocabulary
        .weakness
        .iter()
        .filter(|weakness| weakness.names.iter().any(|name| sentence.contains(&format!(" {name} "))));
    let own = words
        .iter()
        .filter(|word| word.len() > 2 && word.starts_with(char::is_alphabetic) && !ignored.contains(**word))
        .map(|word| stem(word));
    let mut seen = BTreeSet::new();
    let terms = named.flat_map(|weakness| weakness.words.iter().map(String::as_str)).chain(own);
    terms.filter(|term| seen.insert(*term)).take(MAX_TERMS).map(str::to_owned).collect()
}

fn stem(word: &str) -> &str {
    ["ing", "ion", "ed", "es", "s"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 4))
        .unwrap_or(word)
}

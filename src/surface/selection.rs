//! From a scope to a map: gather, rank, steer, and choose.

use std::collections::BTreeMap;

use ignore::gitignore::GitignoreBuilder;
use rayon::prelude::*;

use super::pins::{self, Pin};
use super::ranking::{self, Candidate, Ranked};
use super::{Excluded, Hunted, Map, MappedFile, Memory, Scope, Since, context, focus, overview};
use crate::config::RepoConfig;
use crate::error::{Result, refusal, refuse};
use crate::progress::Progress;
use crate::source::{Language, RelPath, Skipped, Tree};
use crate::text;

const DEFAULT_LIMIT: usize = 25;
const DEFAULT_UNPINNED: usize = 5;
pub const MAX_LIMIT: usize = 1_000;
const MAX_FOCUS_CHARS: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub scope: Vec<String>,
    pub limit: Option<usize>,
    pub unpinned: Option<usize>,
    pub since: Option<String>,
    pub focus: Option<String>,
    /// Rank as if nothing had been hunted.
    pub rehunt: bool,
}

impl Request {
    /// From the words after `/bugs`, for a host that passes its flags along with the scope.
    pub fn typed(words: Vec<String>) -> Result<Self> {
        let mut request = Self::default();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value.to_owned())));
            let mut value =
                || attached.clone().or_else(|| words.next()).ok_or_else(|| refusal!("`{flag}` needs a value"));
            match flag {
                "--limit" => request.limit = Some(value()?.parse().map_err(|_| refusal!("`--limit` needs a number"))?),
                "--since" => request.since = Some(value()?),
                "--focus" => {
                    let first = value()?;
                    let rest =
                        std::iter::from_fn(|| words.next_if(|next| !first.contains(' ') && !next.starts_with("--")));
                    request.focus = Some([first.clone()].into_iter().chain(rest).collect::<Vec<_>>().join(" "));
                }
                "--rehunt" => request.rehunt = true,
                "--dry-run" => {}
                _ => request.scope.push(word.clone()),
            }
        }
        Ok(request)
    }
}

pub struct Survey {
    pub map: Map,
    /// Every ranked path, best first.
    pub surface: Vec<RelPath>,
}

pub fn survey(
    tree: &Tree,
    config: &RepoConfig,
    request: &Request,
    memory: &Memory,
    progress: &Progress,
) -> Result<Survey> {
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        refuse!("`limit` must be from 1 to {MAX_LIMIT}");
    }
    if request.focus.as_ref().is_some_and(|focus| focus.chars().count() > MAX_FOCUS_CHARS) {
        refuse!("`focus` is longer than {MAX_FOCUS_CHARS} characters. Give the advisory's description alone");
    }
    let scope = Scope::resolve(tree, config, &request.scope)?;
    let (mut pins, missing_pins) = pins::resolve(tree, config, &scope)?;
    let mut sources: Vec<&RelPath> = tree.listing().files.iter().filter(|path| is_wanted(tree, &scope, path)).collect();
    let ignored_but_named = scope
        .areas
        .iter()
        .map(|area| &area.path)
        .filter(|path| tree.is_file(path) && tree.listing().files.binary_search(path).is_err());
    sources.extend(ignored_but_named);
    let excluded = apply_excludes(config, &scope, &pins, &mut sources)?;
    let since =
        request.since.as_deref().map(|reference| Since::find(tree, reference, &sources, progress)).transpose()?;
    if let Some(since) = &since {
        sources.retain(|path| since.files.contains_key(path));
        pins.retain(|pin| since.files.contains_key(&pin.path));
    }

    let is_pinned = |path: &RelPath| pins.iter().any(|pin| pin.path == *path);
    let unnamed =
        |path| scope.area_of(path).and_then(|area| RelPath::below(path, &area.path)).filter(|_| !is_pinned(path));
    let candidates: Vec<Candidate> =
        sources.iter().map(|path| Candidate { path, unnamed: unnamed(path).unwrap_or_default() }).collect();
    let mut ranking = ranking::rank(tree, &candidates, progress)?;
    let ranked = &mut ranking.files;
    let unranked = pins.iter().filter(|pin| ranked.iter().all(|file| file.path != pin.path));
    ranked.extend(
        unranked.map(|pin| Ranked { path: pin.path.clone(), lines: 0, criteria: Vec::new() }).collect::<Vec<_>>(),
    );
    let dependencies = request
        .focus
        .as_deref()
        .map(|text| focus::steer(tree, text, ranked, progress))
        .transpose()?
        .unwrap_or_default();
    // A focus asks a new question of old files, so having been hunted does not hold them back.
    if !request.rehunt && request.focus.is_none() {
        ranked.sort_by_key(|file| memory.of_file(&file.path) == Hunted::Current);
    }

    let reserved = request.unpinned.or(config.unpinned).unwrap_or(DEFAULT_UNPINNED).min(MAX_LIMIT);
    let files = choose(ranked, &scope, &pins, limit, reserved)
        .par_iter()
        .map(|file| describe(tree, file, &pins, memory))
        .collect();
    let shortlist = overview::shortlist(ranked, memory);
    let unlisted = tree
        .listing()
        .skipped
        .iter()
        .filter(|skipped| RelPath::new(&skipped.path).is_ok_and(|path| path.is_root() || scope.contains(&path)));
    let map = Map {
        files,
        missing_pins,
        folders: overview::folders(&ranked[shortlist.len()..], &ranking.left_out),
        shortlist,
        outside_scope: overview::outside(tree, &scope),
        excluded,
        skipped: unlisted.cloned().chain(links_out(tree, &scope)).chain(ranking.skipped).collect(),
        ranked: ranked.len(),
        since,
        focus: request.focus.as_deref().map(|focus| text::brief(focus, 600)),
        dependencies,
        scope,
    };
    Ok(Survey { map, surface: ranking.files.into_iter().map(|file| file.path).collect() })
}

/// Source in the scope, a script with no extension, or any file that the user named.
fn is_wanted(tree: &Tree, scope: &Scope, path: &RelPath) -> bool {
    let is_script = || {
        let mut opening = [0; 2];
        let read = |(mut file, _): (std::fs::File, u64)| std::io::Read::read_exact(&mut file, &mut opening).is_ok();
        let is_never_one = path.name().contains('.') || path.name().starts_with(char::is_uppercase);
        !is_never_one && tree.open_listed(path).is_ok_and(read) && opening == *b"#!"
    };
    scope.area_of(path).is_some_and(|area| area.path == *path || Language::of(path).is_some() || is_script())
}

/// Source files that are links to nothing inside the root.
fn links_out(tree: &Tree, scope: &Scope) -> impl Iterator<Item = Skipped> {
    let links = tree
        .listing()
        .symlinks
        .iter()
        .filter(move |link| Language::of(link).is_some() && scope.contains(link) && !tree.is_file(link));
    links.map(|link| Skipped { path: link.to_string(), reason: "a link that leads to no file inside the root".into() })
}

/// Drops what `bugs.toml` excludes, unless it is pinned or the user named it, and counts it for the report.
fn apply_excludes(
    config: &RepoConfig,
    scope: &Scope,
    pins: &[Pin],
    sources: &mut Vec<&RelPath>,
) -> Result<Vec<Excluded>> {
    if config.exclude.is_empty() {
        return Ok(Vec::new());
    }
    let bad = |error: ignore::Error| refusal!("bugs.toml: `exclude`: {}", text::brief(&error.to_string(), 200));
    let mut builder = GitignoreBuilder::new("");
    for pattern in &config.exclude {
        builder.add_line(None, pattern.replace('\\', "/").trim_start_matches("./")).map_err(bad)?;
    }
    let patterns = builder.build().map_err(bad)?;
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    sources.retain(|path| {
        let ignore::Match::Ignore(pattern) = patterns.matched_path_or_any_parents(path, false) else { return true };
        let is_asked_for = |area: &super::scope::Area| {
            area.path == **path
                || (!area.path.is_root() && patterns.matched_path_or_any_parents(&area.path, true).is_ignore())
        };
        let kept = pins.iter().any(|pin| pin.path == **path) || scope.area_of(path).is_some_and(is_asked_for);
        if !kept {
            *counts.entry(pattern.original()).or_default() += 1;
        }
        kept
    });
    Ok(counts.into_iter().map(|(pattern, files)| Excluded { pattern: text::brief(pattern, 200), files }).collect())
}

/// The pins and the files named outright; for each area with pins, its `reserved` best others; then the best up to `limit`.
fn choose<'a>(ranked: &'a [Ranked], scope: &Scope, pins: &[Pin], limit: usize, reserved: usize) -> Vec<&'a Ranked> {
    let is_fixed =
        |path: &RelPath| pins.iter().any(|pin| pin.path == *path) || scope.areas.iter().any(|area| area.path == *path);
    let mut chosen: Vec<bool> = ranked.iter().map(|file| is_fixed(&file.path)).collect();
    for area in scope.areas.iter().filter(|area| pins.iter().any(|pin| pin.path.is_within(&area.path))) {
        let others =
            ranked.iter().zip(&mut chosen).filter(|(file, _)| file.path.is_within(&area.path) && !is_fixed(&file.path));
        others.take(reserved).for_each(|(_, chosen)| *chosen = true);
    }
    let free = limit.saturating_sub(chosen.iter().filter(|chosen| **chosen).count());
    chosen.iter_mut().filter(|chosen| !**chosen).take(free).for_each(|chosen| *chosen = true);
    ranked.iter().zip(chosen).filter(|(_, chosen)| *chosen).map(|(file, _)| file).collect()
}

fn describe(tree: &Tree, ranked: &Ranked, pins: &[Pin], memory: &Memory) -> MappedFile {
    let file =
        tree.read(&ranked.path).unwrap_or_else(|_| crate::source::SourceFile::new(ranked.path.clone(), String::new()));
    let evidence = ranking::explain(&file);
    let pin = pins.iter().find(|pin| pin.path == ranked.path);
    MappedFile {
        path: ranked.path.clone(),
        pinned: pin.is_some(),
        component: pin.and_then(|pin| pin.component.clone()),
        lines: file.line_count(),
        criteria: ranked.criteria.clone(),
        context: context::derive(&file),
        evidence,
        hunted: memory.of_file(&ranked.path),
    }
}

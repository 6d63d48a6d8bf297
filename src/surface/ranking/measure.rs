//! Reads every candidate on every core, and writes down its signals.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::content::{Content, Tally};
use super::history::History;
use super::place::{self, Surroundings};
use super::scan::Syntax;
use super::sheet::Sheet;
use super::{Candidate, Exclusion, exclusion};
use crate::error::Result;
use crate::progress::Progress;
use crate::source::{RelPath, Skipped, Tree};
use crate::text;

const FILES_PER_REPORT: usize = 10_000;

pub struct Measured<'a, S> {
    pub path: &'a RelPath,
    pub lines: u32,
    pub content: Content,
    pub sheet: S,
}

/// Each list keeps the order of the candidates.
pub struct Measurements<'a, S> {
    pub files: Vec<Measured<'a, S>>,
    pub left_out: Vec<(RelPath, Exclusion)>,
    pub skipped: Vec<Skipped>,
}

enum Fate<'a, S> {
    Measured(Measured<'a, S>),
    LeftOut(Exclusion),
    Skipped(String),
    Empty,
}

pub fn measure<'a, S: Sheet>(
    tree: &Tree,
    candidates: &[Candidate<'a>],
    progress: &Progress,
) -> Result<Measurements<'a, S>> {
    let (fates, history) = std::thread::scope(|threads| {
        let history = threads.spawn(|| tree.git().map(|git| History::read(git, progress)).unwrap_or_default());
        (read_all(tree, candidates, progress), history.join().unwrap_or_default())
    });
    progress.check()?;
    let mut all = Measurements { files: Vec::new(), left_out: Vec::new(), skipped: Vec::new() };
    for (candidate, fate) in candidates.iter().zip(fates?) {
        match fate {
            Fate::Measured(file) => all.files.push(file),
            Fate::LeftOut(exclusion) => all.left_out.push((candidate.path.clone(), exclusion)),
            Fate::Skipped(reason) => all.skipped.push(Skipped { path: candidate.path.to_string(), reason }),
            Fate::Empty => {}
        }
    }

    let mut surroundings = Surroundings::new(&tree.listing().files);
    all.files.iter().for_each(|file| surroundings.add(file.path, file.content.code_bytes));
    let trouble_nearby = history.trouble_nearby(&all.files.iter().map(|file| file.path).collect::<Vec<_>>());
    all.files.par_iter_mut().zip(trouble_nearby).for_each(|(file, trouble): (&mut Measured<S>, f32)| {
        surroundings.write(file.path, &mut file.sheet);
        history.write(file.path, &mut file.sheet);
        file.sheet.signal("history.trouble-nearby", trouble);
    });
    Ok(all)
}

fn read_all<'a, S: Sheet>(tree: &Tree, candidates: &[Candidate<'a>], progress: &Progress) -> Result<Vec<Fate<'a, S>>> {
    let started = AtomicUsize::new(0);
    let step = |(buffer, tally): &mut (Vec<u8>, Tally), candidate: &Candidate<'a>| {
        progress.check()?;
        let number = started.fetch_add(1, Ordering::Relaxed) + 1;
        if number.is_multiple_of(FILES_PER_REPORT) {
            progress.say(&format!("Ranking file {number} of {}", candidates.len()));
        }
        Ok(read_one(tree, candidate, buffer, tally))
    };
    // Large files cluster, so long runs of candidates would leave cores idle at the end.
    candidates.par_iter().with_max_len(256).map_init(|| (Vec::new(), Tally::new()), step).collect()
}

fn read_one<'a, S: Sheet>(
    tree: &Tree,
    candidate: &Candidate<'a>,
    buffer: &mut Vec<u8>,
    tally: &mut Tally,
) -> Fate<'a, S> {
    let (path, is_named) = (candidate.path, candidate.unnamed.is_empty());
    if let Some(exclusion) = exclusion::by_path(candidate.unnamed) {
        return Fate::LeftOut(exclusion);
    }
    // A file named outright need not come from the listing, so its path has to be resolved.
    let read =
        if is_named { tree.read_bytes(path).map(|bytes| *buffer = bytes) } else { tree.read_listed(path, buffer) };
    if let Err(error) = read {
        return Fate::Skipped(error.to_string());
    }
    let Some(text) = decoded(buffer) else { return Fate::Skipped(format!("`{path}` is a binary file")) };
    if text.trim_ascii().is_empty() {
        return Fate::Empty;
    }
    let lines = (memchr::memchr_iter(b'\n', &text).count() + usize::from(!text.ends_with(b"\n"))) as u32;
    let syntax = Syntax::of(path);
    if !is_named && let Some(exclusion) = exclusion::by_content(&text, lines, syntax.language) {
        return Fate::LeftOut(exclusion);
    }
    let mut sheet = S::default();
    place::write_path(candidate, &mut sheet);
    let content = tally.measure(&text, syntax, &mut sheet);
    Fate::Measured(Measured { path, lines, content, sheet })
}

/// What [`text::decode`] gives, without its copy for the files that it would not change.
fn decoded(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    if bytes.is_ascii() && memchr::memchr2(b'\r', 0, bytes).is_none() {
        Some(Cow::Borrowed(bytes))
    } else {
        text::decode(bytes).map(|text| Cow::Owned(text.into_bytes()))
    }
}

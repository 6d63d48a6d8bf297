//! A tree's signals before weighting, for the script that fits the weights.

use serde::Serialize;

use super::sheet::Sheet;
use super::spread::{self, Groups};
use super::{Candidate, measure};
use crate::error::Result;
use crate::progress::Progress;
use crate::source::{RelPath, Tree};

#[derive(Serialize)]
struct Dump<'a> {
    crowding: [(f32, f32); 4],
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a RelPath,
    groups: Groups,
    #[serde(flatten)]
    values: Values,
}

#[derive(Default, Serialize)]
struct Values {
    signals: Vec<(&'static str, f32)>,
    words: Vec<(&'static str, f32)>,
}

impl Sheet for Values {
    fn signal(&mut self, name: &'static str, value: f32) {
        self.signals.push((name, value));
    }

    fn word(&mut self, word: &'static str, _: f32, value: f32) {
        self.words.push((word, value));
    }
}

/// The signals of each source file that a map of the whole tree would rank.
pub fn dump_signals(tree: &Tree) -> Result<impl Serialize> {
    let candidates: Vec<_> = tree.source_files().map(|path| Candidate { path, unnamed: path.as_str() }).collect();
    let measured = measure::measure(tree, &candidates, &Progress::silent())?.files.into_iter();
    let files = measured.map(|file| File {
        path: file.path,
        groups: spread::groups(file.path, file.content.fingerprint),
        values: file.sheet,
    });
    Ok(Dump { crowding: spread::CROWDING, files: files.collect() })
}

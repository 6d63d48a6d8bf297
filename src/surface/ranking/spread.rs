//! Keeps one folder of look-alikes from filling the list.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::content::Fingerprint;
use super::{place, words};
use crate::source::RelPath;

/// For each kind of likeness in [`Groups`]: how many better files of a group cost a file nothing,
/// and what it loses for each factor of e beyond that.
pub const CROWDING: [(f32, f32); 4] = [(12.0, 0.2), (4.0, 0.4), (4.0, 0.4), (2.0, 2.5)];

/// The files in the same folder; and those of them with the same first word, last word and vocabulary.
pub type Groups = [u64; 4];

pub fn groups(path: &RelPath, fingerprint: Fingerprint) -> Groups {
    let folder = FxBuildHasher.hash_one(place::folder(path.as_str()));
    let name = || words::keys(place::module_name(path));
    [
        folder,
        FxBuildHasher.hash_one((folder, "first", name().next())),
        FxBuildHasher.hash_one((folder, "last", name().last())),
        FxBuildHasher.hash_one((folder, "vocabulary", fingerprint)),
    ]
}

#[derive(Default)]
pub struct Crowds(FxHashMap<u64, f32>);

impl Crowds {
    /// What a file loses for joining these groups. Files must join best first.
    pub fn join(&mut self, groups: Groups) -> f32 {
        let cost = |(group, (free, strength)): (u64, (f32, f32))| {
            let members = self.0.entry(group).or_default();
            let better = std::mem::replace(members, *members + 1.0);
            strength * (better / free).max(1.0).ln()
        };
        groups.into_iter().zip(CROWDING).map(cost).fold(0.0, f32::max)
    }
}

//! Where a file's signals are written: a running score when ranking, a list when fitting.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

static WEIGHTS: LazyLock<FxHashMap<&str, f32>> = LazyLock::new(|| weights(include_str!("data/weights.txt")).collect());

pub trait Sheet: Default + Send {
    /// A signal that is never written is zero.
    fn signal(&mut self, name: &'static str, value: f32);
    fn word(&mut self, word: &'static str, weight: f32, value: f32);

    fn flag(&mut self, name: &'static str, is_set: bool) {
        if is_set {
            self.signal(name, 1.0);
        }
    }
}

/// The log of a file's odds of being the vulnerable one, up to a constant.
#[derive(Default)]
pub struct Score(pub f32);

impl Sheet for Score {
    fn signal(&mut self, name: &'static str, value: f32) {
        self.0 += WEIGHTS.get(name).map_or(0.0, |weight| weight * value);
    }

    fn word(&mut self, _: &'static str, weight: f32, value: f32) {
        self.0 += weight * value;
    }
}

/// The `name weight` lines of a fitted file.
pub fn weights(text: &'static str) -> impl Iterator<Item = (&'static str, f32)> {
    let pairs = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    pairs.map(|(name, weight)| (name, weight.trim().parse().expect("a weight is a number")))
}

//! What earlier audits have hunted, keyed on content.

use std::collections::BTreeMap;

use crate::finding::Hunt;
use crate::source::{RelPath, Tree};
use crate::words::word_enum;

word_enum! {
    Hunted {
        Never = "never",
        /// At other content, or only in part.
        Changed = "changed",
        /// All of it, at its present content.
        Current = "current",
    }
}

/// The content that a hunt saw, and the lines that it covered.
type Part<'a> = (&'a str, (u32, u32));

#[derive(Default)]
pub struct Memory {
    hunted: BTreeMap<RelPath, Hunted>,
}

impl Memory {
    pub fn of(tree: &Tree, hunts: &[Hunt]) -> Self {
        let mut examined: BTreeMap<&RelPath, Vec<Part>> = BTreeMap::new();
        for hunt in hunts.iter().filter(|hunt| hunt.state.is_examined()) {
            for (path, content) in hunt.target.paths.iter().zip(&hunt.contents) {
                examined.entry(path).or_default().push((content, hunt.target.lines.unwrap_or((1, u32::MAX))));
            }
        }
        let judge = |(path, mut parts): (&RelPath, Vec<Part>)| {
            let file = tree.read(path).ok()?;
            let content = file.content_id();
            parts.retain(|(then, _)| *then == content);
            parts.sort_unstable();
            let covered = parts.iter().fold(
                0,
                |upto: u32, (_, (first, last))| if *first <= upto.saturating_add(1) { upto.max(*last) } else { upto },
            );
            Some((path.clone(), if covered >= file.line_count().max(1) { Hunted::Current } else { Hunted::Changed }))
        };
        Self { hunted: examined.into_iter().filter_map(judge).collect() }
    }

    pub fn of_file(&self, path: &RelPath) -> Hunted {
        self.hunted.get(path).copied().unwrap_or(Hunted::Never)
    }
}

//! A bug together with the bugs merged into it. A merge copies nothing, so undoing one loses nothing.

use super::{Bug, RunSummary, Sighting, Verdict};

#[derive(Clone, Debug)]
pub struct Case {
    pub bug: Bug,
    pub duplicates: Vec<Bug>,
}

impl Case {
    pub fn members(&self) -> impl Iterator<Item = &Bug> {
        std::iter::once(&self.bug).chain(&self.duplicates)
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.members().flat_map(Bug::sightings)
    }

    pub fn was_sighted_in(&self, audit: &str) -> bool {
        self.sightings().any(|sighting| sighting.audit == audit)
    }

    /// The run on this machine that shows the most, and the member whose code it ran.
    pub fn best_run(&self) -> Option<(&Bug, &RunSummary)> {
        let runs = self.members().filter_map(|member| Some((member, member.best_run.as_ref()?)));
        runs.min_by_key(|(_, run)| std::cmp::Reverse((run.verdict, run.minimized)))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.best_run().map(|(_, run)| run.verdict)
    }

    /// The latest patch that a hunter suggested, tested or not.
    pub fn suggested_patch(&self) -> Option<&str> {
        self.sightings().filter_map(|sighting| sighting.finding.patch.as_deref()).last()
    }

    pub fn is_reproduced(&self) -> bool {
        self.verdict().is_some_and(Verdict::is_reproduced)
    }

    pub fn has_patch(&self) -> bool {
        self.verdict() == Some(Verdict::FixVerified) || self.suggested_patch().is_some()
    }

    /// The level of evidence in one word: a verdict, or `sketch`.
    pub fn evidence(&self) -> &'static str {
        self.verdict().map_or("sketch", Verdict::as_str)
    }
}

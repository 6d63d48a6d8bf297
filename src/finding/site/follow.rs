//! Finding a site again after the tree has been edited. In doubt it is lost: a false merge is worse.

use similar::{Algorithm, DiffOp};

use super::{Holder, SURROUNDINGS, Site, code_of, mark_of, peers_of};
use crate::error::Result;
use crate::source::{Citation, SourceFile, Statement, Tree};

/// How much of its surroundings a statement must share to be the same one under another name or path.
const MOVED_LIKENESS: f64 = 0.6;

pub enum Whereabouts {
    /// The same statement, here.
    Found(SourceFile, Citation),
    /// Its function is still there and the statement is not; the citation is what stands in its place.
    Changed(SourceFile, Citation),
    Gone,
}

/// A statement that may be the site.
struct Candidate {
    statement: usize,
    holder: Holder,
    likeness: f64,
    /// Whether its code is the site's, and not merely in the site's place.
    equal: bool,
}

impl Site {
    /// Where the bug that was last seen as `cited` is now.
    pub fn follow(&self, tree: &Tree, cited: &Citation) -> Result<Whereabouts> {
        if let Ok(file) = tree.read(&self.path) {
            if self.surroundings.is_empty() {
                return Ok(cited
                    .follow(&file)
                    .map_or(Whereabouts::Gone, |citation| Whereabouts::Found(file, citation)));
            }
            let at_home =
                self.candidates(tree, &file).into_iter().filter(|candidate| candidate.holder.symbol == self.symbol);
            // Outside a function there is no name to go by, so a missing statement may well have moved.
            if let Some(best) = self.best(&file, at_home).filter(|best| best.equal || !self.symbol.is_empty()) {
                return self.cite(file, &best, cited);
            }
        }
        let mut moved: Option<(SourceFile, Candidate)> = None;
        for file in self.look_alike_files(tree)? {
            let alike =
                self.candidates(tree, &file).into_iter().filter(|candidate| candidate.likeness >= MOVED_LIKENESS);
            let Some(best) = self.best(&file, alike) else { continue };
            if moved.as_ref().is_none_or(|(_, known)| (best.equal, best.likeness) > (known.equal, known.likeness)) {
                moved = Some((file, best));
            }
        }
        moved.map_or(Ok(Whereabouts::Gone), |(file, best)| self.cite(file, &best, cited))
    }

    /// Whether following this site could end at `other`, judged without reading anything.
    pub fn may_be(&self, other: &Self) -> bool {
        let named_alike = self.symbol.rsplit("::").next() == other.symbol.rsplit("::").next();
        self.code == other.code && (self.path == other.path || named_alike)
    }

    /// For each function that is not a twin, the statement that answers to this site.
    fn candidates(&self, tree: &Tree, file: &SourceFile) -> Vec<Candidate> {
        let outline = file.outline();
        let is_worth_aligning =
            |statement: &&Statement| outline.symbol_of(statement) == self.symbol || code_of(statement) == self.code;
        let mut functions: Vec<Option<usize>> =
            outline.statements.iter().filter(is_worth_aligning).map(|statement| statement.function).collect();
        functions.sort_unstable();
        functions.dedup();
        let candidates = functions.into_iter().filter_map(|function| self.align(file, &peers_of(file, function)));
        candidates.filter(|candidate| !self.is_twin(tree, &candidate.holder)).collect()
    }

    fn align(&self, file: &SourceFile, peers: &[usize]) -> Option<Candidate> {
        let statements = &file.outline().statements;
        let marks: Vec<String> = peers.iter().map(|peer| mark_of(&statements[*peer])).collect();
        let own = self.surroundings.get(self.place)?;
        let places_in = |marks: &[String]| {
            marks.iter().enumerate().filter(|(_, mark)| *mark == own).map(|(at, _)| at).collect::<Vec<_>>()
        };
        let (then, now) = (places_in(&self.surroundings), places_in(&marks));
        let steps = similar::capture_diff_slices(Algorithm::Myers, &self.surroundings, &marks);
        let shared: usize =
            steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. })).map(|step| step.old_range().len()).sum();
        let step = steps.iter().find(|step| step.old_range().contains(&self.place))?;
        let aligned = step.new_range().start
            + (self.place - step.old_range().start).min(step.new_range().len().saturating_sub(1));
        // With as many equal statements as before, their order tells them apart better than a diff does.
        let by_order =
            (then.len() == now.len()).then(|| now[then.iter().position(|at| *at == self.place).unwrap_or(0)]);
        let by_order = by_order.map(|place| self.after_any_swap(place, &then, &now, &marks));
        // With no function's name to go by, an equal line among strangers is another line.
        let is_among_strangers = |place: usize| {
            self.symbol.is_empty()
                && self.surroundings.len() > 2
                && neighbourliness(&self.surroundings, self.place, &marks, place) == 0
        };
        let by_order = by_order.filter(|place| !is_among_strangers(*place));
        let statement = *peers.get(by_order.unwrap_or(aligned)).or(peers.last())?;
        let was_cut = self.place == SURROUNDINGS || self.surroundings.len() - self.place > SURROUNDINGS;
        let compared = if was_cut { self.surroundings.len() } else { self.surroundings.len().max(marks.len()) };
        Some(Candidate {
            statement,
            holder: Holder::of(file, &statements[statement]),
            likeness: shared as f64 / compared as f64,
            equal: code_of(&statements[statement]) == self.code
                && (by_order.is_some() || matches!(step, DiffOp::Equal { .. })),
        })
    }

    /// The place that order gave, unless its neighbours say that it has swapped with an equal statement.
    fn after_any_swap(&self, by_order: usize, then: &[usize], now: &[usize], marks: &[String]) -> usize {
        let fit = |old: usize, new: usize| neighbourliness(&self.surroundings, old, marks, new);
        let others_fit =
            |new: usize| then.iter().filter(|old| **old != self.place).map(|old| fit(*old, new)).max().unwrap_or(0);
        let is_taken = others_fit(by_order) > fit(self.place, by_order);
        let own = now.iter().copied().filter(|new| is_taken && fit(self.place, *new) > others_fit(*new));
        own.max_by_key(|new| fit(self.place, *new)).unwrap_or(by_order)
    }

    fn is_twin(&self, tree: &Tree, holder: &Holder) -> bool {
        let distance = |from: &crate::source::RelPath| strsim::levenshtein(from.as_str(), holder.path.as_str());
        self.twins.iter().any(|twin| {
            // An overload differs from the site only by its signature; any other twin may change its own.
            let is_overload = twin.symbol == self.symbol && twin.path == self.path;
            let same_function = twin.symbol == holder.symbol && (!is_overload || twin.signature == holder.signature);
            let renamed_with_it = || !tree.is_file(&twin.path) && distance(&twin.path) < distance(&self.path);
            same_function && (twin.path == holder.path || renamed_with_it())
        })
    }

    fn best(&self, file: &SourceFile, candidates: impl Iterator<Item = Candidate>) -> Option<Candidate> {
        let outline = file.outline();
        let rank = |candidate: &Candidate| {
            let earlier = outline.statements[..candidate.statement].iter();
            let ordinal = earlier
                .filter(|other| outline.symbol_of(other) == candidate.holder.symbol && code_of(other) == self.code)
                .count();
            let same_signature = candidate.holder.signature == self.signature;
            (same_signature, (candidate.likeness * 1000.0) as u32, candidate.equal, ordinal == self.ordinal as usize)
        };
        candidates.max_by_key(rank)
    }

    fn cite(&self, file: SourceFile, candidate: &Candidate, cited: &Citation) -> Result<Whereabouts> {
        let outline = file.outline();
        let statement = &outline.statements[candidate.statement];
        let is_here =
            |citation: &Citation| outline.statement_in(&file, citation.span(&file)) == Some(candidate.statement);
        // The hunter's own quote says more than the statement's first line, if it still stands.
        let hint = if cited.line >= statement.first_line && cited.line <= statement.last_line {
            cited.first_line
        } else {
            statement.first_line.saturating_sub(cited.line.saturating_sub(cited.first_line))
        };
        let requoted = cited.follow_near(&file, hint).filter(|citation| candidate.equal && is_here(citation));
        let citation = match requoted {
            Some(citation) => citation,
            None => Citation::of_opening(&file, statement)?,
        };
        Ok(if candidate.equal { Whereabouts::Found(file, citation) } else { Whereabouts::Changed(file, citation) })
    }
}

/// How many of a statement's old neighbours are near its new place. Those before it count more: they lead to it.
fn neighbourliness(old: &[String], old_place: usize, new: &[String], new_place: usize) -> usize {
    const NEAR: usize = 3;
    let before = |marks: &'_ [String], place: usize| {
        marks[..place.min(marks.len())].iter().rev().take(NEAR).cloned().collect::<Vec<_>>()
    };
    let after =
        |marks: &'_ [String], place: usize| marks.iter().skip(place + 1).take(NEAR).cloned().collect::<Vec<_>>();
    let shared = |old: Vec<String>, new: Vec<String>| {
        let in_place = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        NEAR * in_place + old.iter().filter(|mark| new.contains(mark)).count()
    };
    2 * shared(before(old, old_place), before(new, new_place)) + shared(after(old, old_place), after(new, new_place))
}

//! Blame that looks through moves, renames and formatting.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::contest::{self, Contest, REACH};
use super::{edits, nesting, tokens};
use crate::error::{Result, refusal};
use crate::git::{Blamed, Follow, Git};
use crate::source::{Language, RelPath, SourceFile};
use crate::text;

/// Each commit looked through costs another blame.
const MOST_SKIPPED: usize = 8;

/// The suspected commit for these lines of `path` at `head`, and how it was found. The search has
/// `patience`, and so has the simpler one that follows if it found nothing.
pub fn suspect(git: &Git, head: &str, path: &RelPath, lines: &[u32], patience: Duration) -> Result<(String, String)> {
    let from_top = git.path_from_top(path.as_str());
    let file = SourceFile::new(path.clone(), git.text_from_top(head, &from_top).unwrap_or_default());
    let code = tokens::code_lines(file.text(), file.language());
    let code: BTreeSet<u32> = code.iter().filter(|line| line.says_something()).map(|line| line.number).collect();
    let cited_code: BTreeSet<u32> = lines.iter().copied().filter(|line| code.contains(line)).collect();
    let has_code = !cited_code.is_empty();
    let cited = if has_code { cited_code } else { lines.iter().copied().collect() };

    let mut search = Search::new(git, head, file.language(), patience);
    // Started now, this runs alongside the search.
    let range = cited.first().copied().unwrap_or(1)..=cited.last().copied().unwrap_or(1);
    let plain = git.blame(head, &from_top, range, Follow::RenamedFiles, search.deadline)?;
    let mut walk = search.walk(head, &from_top, &cited)?;
    if walk.change.is_none() {
        (search.follow, search.deadline) = (Follow::WhiteSpace, Instant::now() + patience);
        walk = search.walk(head, &from_top, &cited)?;
    }
    let change = walk.change.ok_or_else(|| refusal!("git blame failed on these lines, or took too long"))?;
    let author = &change.blamed;

    let renested = nesting::renested(git, plain, &cited, author, path, search.deadline);
    if let Some(renested) = renested.filter(|blamed| has_code && !search.is_listed(blamed)) {
        let method = format!(
            "blame with indentation: this commit changed the conditions around the cited lines, which last changed in {}",
            text::start(&author.commit, 12)
        );
        return Ok((renested.commit, method));
    }
    // At a shallow clone's boundary, the author's age and size are unknown.
    if !git.is_shallow_boundary(&author.commit) {
        let worth = contest::worth_of_lines(&file, &cited, &code);
        let now = git.time_of(head).unwrap_or(author.time);
        let contest = Contest { git, file: &file, worth, now, deadline: search.deadline };
        let rivals = walk.blame.filter(|blamed| !search.is_listed(blamed));
        if let Some(rival) = contest.winner(author, if has_code { change.lines } else { 0 }, rivals) {
            let method = format!(
                "blame of the code around: for its age, this commit wrote the most in and beside the cited lines, which last changed in {}",
                text::start(&author.commit, 12)
            );
            return Ok((rival.commit, method));
        }
    }
    search.cut_short |= Instant::now() >= search.deadline;
    Ok((author.commit.clone(), search.method()))
}

/// The last commit that really changed one line, whatever was done around it since.
pub fn last_change(git: &Git, head: &str, file: &SourceFile, line: u32) -> Result<Option<String>> {
    let walk = Search::new(git, head, file.language(), super::PATIENCE_IN_PASSING).walk(
        head,
        &git.path_from_top(file.path.as_str()),
        &[line].into(),
    )?;
    Ok(walk.change.map(|change| change.blamed.commit))
}

/// The newest commit that really changed some lines.
struct Change {
    blamed: Blamed,
    lines: usize,
}

struct Walk {
    change: Option<Change>,
    /// The commits that wrote the lines and those around them, newest first. Git may still be finding the older ones.
    blame: Box<dyn Iterator<Item = Blamed>>,
}

struct Search<'a> {
    git: &'a Git,
    language: Language,
    /// The committed `.git-blame-ignore-revs`. Git is never given it: one bad line would stop blame.
    listed: String,
    follow: Follow,
    deadline: Instant,
    skipped: Vec<Blamed>,
    cut_short: bool,
}

impl<'a> Search<'a> {
    fn new(git: &'a Git, head: &str, language: Language, patience: Duration) -> Self {
        let listed = git.text_from_top(head, ".git-blame-ignore-revs").unwrap_or_default();
        let deadline = Instant::now() + patience;
        Self { git, language, listed, follow: Follow::MovedLines, deadline, skipped: Vec::new(), cut_short: false }
    }

    fn is_listed(&self, blamed: &Blamed) -> bool {
        self.listed.lines().any(|line| line.trim_start().starts_with(&blamed.commit))
    }

    fn walk(&mut self, commit: &str, path: &str, lines: &BTreeSet<u32>) -> Result<Walk> {
        let Some((first, last)) = lines.first().zip(lines.last()) else {
            return Ok(Walk { change: None, blame: Box::new(std::iter::empty()) });
        };
        // Git recognises a move only in a long enough stretch, so blame the surroundings too.
        let reach = if self.follow == Follow::MovedLines { REACH } else { 0 };
        let around = first.saturating_sub(reach).max(1)..=last + reach;
        let mut blame = self.git.blame(commit, path, around, self.follow, self.deadline)?.peekable();
        let (mut newest, mut seen) = (None::<Change>, Vec::new());
        while let Some(blamed) =
            blame.next_if(|next| newest.as_ref().is_none_or(|known| next.time >= known.blamed.time))
        {
            let own: Vec<u32> = blamed.lines.iter().filter(|line| lines.contains(&line.0)).map(|line| line.1).collect();
            if !own.is_empty() && newest.as_ref().is_none_or(|known| self.is_newer(&blamed, &known.blamed)) {
                let change = self.change_behind(&blamed, &own)?;
                if newest.as_ref().is_none_or(|known| self.is_newer(&change.blamed, &known.blamed)) {
                    newest = Some(change);
                }
            }
            seen.push(blamed);
        }
        Ok(Walk { change: newest, blame: Box::new(seen.into_iter().chain(blame)) })
    }

    /// This commit if it really changed one of `lines`, or else the change before it.
    fn change_behind(&mut self, blamed: &Blamed, lines: &[u32]) -> Result<Change> {
        let edits = edits::of(self.git, blamed, lines, self.language, self.deadline);
        let own = || lines.iter().map(|line| edits.get(line));
        let is_listed = self.is_listed(blamed);
        let real = own().filter(|edit| edit.is_none_or(|edit| edit.is_real && !is_listed)).count();
        if let Some((parent, path)) = blamed.previous.as_ref().filter(|_| real == 0) {
            if self.skipped.len() < MOST_SKIPPED {
                self.skipped.push(blamed.clone());
                let sources = own().flatten().flat_map(|edit| edit.sources.iter().copied()).collect();
                if let Some(change) = self.walk(parent, path, &sources)?.change {
                    return Ok(change);
                }
                self.skipped.retain(|skipped| skipped.commit != blamed.commit);
            }
            self.cut_short = true;
        }
        Ok(Change { blamed: blamed.clone(), lines: real })
    }

    /// A rebase gives many commits one time, so ancestry breaks ties.
    fn is_newer(&self, this: &Blamed, that: &Blamed) -> bool {
        this.time > that.time
            || (this.time == that.time
                && this.commit != that.commit
                && self.git.is_ancestor(&that.commit, &this.commit))
    }

    fn method(&self) -> String {
        let mut method = String::from("blame: the last change to the cited code, through white space");
        method += if self.follow == Follow::MovedLines { " and moves" } else { " but not moves, which took too long" };
        for (listed, why) in [(false, "formatting or renaming"), (true, "listed in .git-blame-ignore-revs")] {
            let skipped = self.skipped.iter().filter(|blamed| self.is_listed(blamed) == listed);
            let ids: Vec<&str> = skipped.map(|blamed| text::start(&blamed.commit, 12)).collect();
            if !ids.is_empty() {
                method += &format!("; looked through {} ({why})", ids.join(", "));
            }
        }
        if self.cut_short {
            method += "; the search was cut short, so another commit may be likelier";
        }
        method
    }
}

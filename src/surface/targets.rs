//! From chosen files to hunts: tiny ones grouped, long ones split.

use super::{Map, MappedFile, context};
use crate::error::Result;
use crate::finding::Target;
use crate::source::{RelPath, SourceFile, Tree};
use crate::text;

const TINY_LINES: u32 = 30;
const MAX_GROUP: usize = 3;
/// What one hunter can read thoroughly. A file half as long again is split.
const RANGE_LINES: u32 = 2_000;
const MAX_RANGES: u32 = 10;

/// Files for one hunter, as an explorer or the map chose them.
pub struct Choice {
    pub paths: Vec<RelPath>,
    pub description: Option<String>,
    pub context: Option<String>,
}

impl Choice {
    pub fn of(path: &RelPath) -> Self {
        Self { paths: vec![path.clone()], description: None, context: None }
    }
}

impl Map {
    /// The map's own files. Tiny unpinned ones that share a folder and a language go to one hunter.
    pub fn choices(&self) -> Vec<Choice> {
        let is_tiny = |file: &MappedFile| !file.pinned && file.lines <= TINY_LINES;
        let mut groups: Vec<Vec<&MappedFile>> = Vec::new();
        for file in &self.files {
            let is_related = |other: &MappedFile| {
                other.path.parent() == file.path.parent() && other.path.extension() == file.path.extension()
            };
            match groups
                .iter_mut()
                .find(|group| group.len() < MAX_GROUP && is_tiny(file) && is_tiny(group[0]) && is_related(group[0]))
            {
                Some(group) => group.push(file),
                None => groups.push(vec![file]),
            }
        }
        let choice = |group: Vec<&MappedFile>| Choice {
            paths: group.iter().map(|file| file.path.clone()).collect(),
            description: None,
            context: None,
        };
        groups.into_iter().map(choice).collect()
    }

    /// One target, or one for each range of a long file.
    pub fn targets(&self, tree: &Tree, choice: &Choice) -> Result<Vec<Target>> {
        let Some(first) = choice.paths.first() else { return Ok(Vec::new()) };
        let mapped = |path: &RelPath| self.files.iter().find(|file| file.path == *path);
        let derived = |path: &RelPath| {
            let own = mapped(path).map(|file| file.context.clone());
            let own = own.or_else(|| tree.read(path).ok().map(|file| context::derive(&file))).unwrap_or_default();
            if choice.paths.len() == 1 { own } else { format!("{}: {own}", text::visible_name(path.name())) }
        };
        let context = choice
            .context
            .as_deref()
            .map_or_else(|| choice.paths.iter().map(derived).collect::<Vec<_>>().join(" "), text::one_line);
        let component = mapped(first).and_then(|file| file.component.clone());
        let mut whole = Target {
            paths: choice.paths.clone(),
            lines: None,
            system: self.scope.system_of(first).to_owned(),
            description: String::new(),
            context: [context].into_iter().chain(self.steering(&choice.paths)).collect::<Vec<_>>().join(" "),
            component,
        };
        whole.description = match (&choice.description, &whole.component) {
            (Some(description), _) => text::one_line(description).trim_end_matches('.').to_owned(),
            (None, Some(component)) => format!("{} ({component})", whole.label()),
            (None, None) => whole.label(),
        };
        let ranges =
            tree.read(first).ok().filter(|_| choice.paths.len() == 1).map(|file| ranges(&file)).unwrap_or_default();
        if ranges.is_empty() {
            return Ok(vec![whole]);
        }
        let part = |(from, to): (u32, u32)| Target {
            lines: Some((from, to)),
            description: format!("{}, lines {from}-{to}", whole.description),
            context: format!(
                "{} Your part is lines {from}-{to}; other hunters have the rest, so read it only to follow the code.",
                whole.context
            ),
            ..whole.clone()
        };
        Ok(ranges.into_iter().map(part).collect())
    }

    /// What `since` and `focus` add to a context, whoever wrote it.
    pub fn steering(&self, paths: &[RelPath]) -> Vec<String> {
        let changed =
            self.since.iter().flat_map(|since| paths.iter().filter_map(|path| since.files.get(path).cloned()));
        let used = self
            .dependencies
            .iter()
            .filter(|dependency| paths.iter().any(|path| dependency.used_by.contains(path)))
            .map(|dependency| {
                format!(
                    "It uses {} {}.",
                    dependency.name,
                    text::clip(&dependency.versions.iter().cloned().collect::<Vec<_>>().join(", "), 80)
                )
            });
        changed
            .take(3)
            .chain(self.focus.iter().map(|focus| format!("The user's focus: \"{focus}\".")))
            .chain(used.take(3))
            .collect()
    }
}

/// Ranges of about equal length that end between functions; none for a file that needs no split.
fn ranges(file: &SourceFile) -> Vec<(u32, u32)> {
    let total = file.line_count();
    let inline_tests =
        file.text().rfind("#[cfg(test)]\nmod ").filter(|at| file.line(file.line_at(*at) + 1).ends_with('{'));
    let shipped = inline_tests.map_or(total, |at| file.line_at(at));
    if shipped <= RANGE_LINES * 3 / 2 {
        return Vec::new();
    }
    let parts = shipped.div_ceil(RANGE_LINES).min(MAX_RANGES);
    let functions = &file.outline().functions;
    let cut = |part: u32| {
        let even = (u64::from(shipped) * u64::from(part) / u64::from(parts)) as u32;
        functions
            .iter()
            .find(|function| (function.first_line..=function.last_line).contains(&even))
            .map_or(even, |outermost| outermost.last_line)
    };
    let mut ends: Vec<u32> = (1..parts).map(cut).chain([total]).collect();
    ends.dedup();
    let starts = std::iter::once(1).chain(ends.iter().map(|end| end + 1));
    if ends.len() == 1 { Vec::new() } else { starts.zip(ends.iter().copied()).collect() }
}

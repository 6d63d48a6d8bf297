//! Dismissals that rest on guards, and lapse when those change.

use crate::digest;
use crate::error::Result;
use crate::finding::{Bug, Change, RestingGuard, Site, Whereabouts};
use crate::source::{Citation, Reference, RelPath, SourceFile, Statement, Tree};

const MAX_GUARDS: usize = 12;

/// The change that dismisses `bug`, resting on every place that `why` cites.
pub fn dismissal(tree: &Tree, bug: &Bug, why: &str) -> Result<Change> {
    let mut guards: Vec<RestingGuard> = Vec::new();
    let references = Reference::all_in(why).into_iter().take(4 * MAX_GUARDS);
    for (path, lines) in references
        .flat_map(|cited| meant_files(tree, bug, cited.name, why).into_iter().map(move |path| (path, cited.lines)))
    {
        let (Ok(file), Some((first, last))) = (tree.read(path), lines) else { continue };
        for statement in cited_statements(&file, first, last) {
            let citation = Citation::of_opening(&file, statement)?;
            if guards.len() < MAX_GUARDS && guards.iter().all(|guard| guard.citation != citation) {
                guards.push(RestingGuard {
                    site: Site::of(tree, &file, &citation)?,
                    whole: whole(&file, statement),
                    citation,
                });
            }
        }
    }
    Ok(Change::Dismissed { guards })
}

/// The files called `name` that `prose` spells out furthest. If that leaves several, the dismissal rests on
/// all of them: lapsing too soon costs a look, and too late a bug.
fn meant_files<'a>(tree: &'a Tree, bug: &'a Bug, name: &str, prose: &str) -> Vec<&'a RelPath> {
    if name.is_empty() {
        return vec![&bug.citation.path];
    }
    let prose = prose.replace('\\', "/");
    let spelled = |path: &RelPath| {
        let parts: Vec<&str> = path.as_str().split('/').collect();
        let longest = (1..=parts.len()).rfind(|count| prose.contains(&parts[parts.len() - count..].join("/")));
        (longest, longest == Some(parts.len()) || *path == bug.citation.path)
    };
    let namesakes = tree.listing().files.iter().filter(|path| path.name() == name);
    let best = namesakes.clone().map(spelled).max();
    namesakes.filter(|path| Some(spelled(path)) == best).take(MAX_GUARDS).collect()
}

/// The outermost statements that start on these lines, or else the one that they lie in.
fn cited_statements(file: &SourceFile, first: u32, last: u32) -> Vec<&Statement> {
    let statements = &file.outline().statements;
    let starts_here = |statement: &Statement| (first..=last).contains(&statement.first_line);
    let outermost = statements
        .iter()
        .filter(|own| starts_here(own) && own.parent.is_none_or(|parent| !starts_here(&statements[parent])));
    let mut cited: Vec<&Statement> = outermost.collect();
    if cited.is_empty() {
        cited.extend(file.outline().statement_in(file, file.span(first, last)).map(|index| &statements[index]));
    }
    // `return Err(…)` guards nothing once the condition above it is weakened.
    let condition = |own: &'_ Statement| own.parent.filter(|parent| statements[*parent].branches);
    cited.into_iter().map(|own| condition(own).map_or(own, |parent| &statements[parent])).collect()
}

fn whole(file: &SourceFile, statement: &Statement) -> String {
    let inside = file.outline().statements.iter().filter(|other| statement.bytes.contains(&other.bytes.start));
    digest::of(inside.map(|other| &other.code), 16)
}

/// Why the bug's dismissal no longer holds, if it does not.
pub fn lapsed_guard(tree: &Tree, bug: &Bug) -> Result<Option<String>> {
    for guard in &bug.resting_guards {
        let stands = match guard.site.follow(tree, &guard.citation)? {
            Whereabouts::Found(file, citation) => {
                let statement = file.outline().statement_in(&file, citation.span(&file));
                statement.is_some_and(|index| whole(&file, &file.outline().statements[index]) == guard.whole)
            }
            Whereabouts::Changed(..) | Whereabouts::Gone => false,
        };
        if !stands {
            return Ok(Some(format!("its dismissal expired: the guard at {} has changed", guard.citation)));
        }
    }
    Ok(None)
}

//! Who may care about a file. The repository can only suggest; the user's config opts in.

use std::collections::BTreeMap;

use ignore::gitignore::GitignoreBuilder;

use super::Address;
use crate::source::{RelPath, Tree};

const MAX_SUGGESTED: usize = 10;
const MAX_AUTHORS: usize = 3;

/// Each address with where it was found: `MAINTAINERS`, else `CODEOWNERS`, else the file's history.
pub fn suggestions(tree: &Tree, path: &RelPath) -> Vec<(Address, &'static str)> {
    let read = |name: &str| Some(tree.read(&RelPath::new(name).ok()?).ok()?.text().to_owned());
    let maintainers = read("MAINTAINERS").map(|file| maintainers(&file, path)).unwrap_or_default();
    let owners = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"]
        .into_iter()
        .find_map(read)
        .map(|file| code_owners(&file, path))
        .unwrap_or_default();
    let mut found: Vec<(Address, &str)> = maintainers
        .into_iter()
        .map(|address| (address, "MAINTAINERS"))
        .chain(owners.into_iter().map(|address| (address, "CODEOWNERS")))
        .collect();
    if found.is_empty() {
        found.extend(authors(tree, path).into_iter().map(|address| (address, "history")));
    }
    let mut seen = std::collections::BTreeSet::new();
    found.into_iter().filter(|(address, _)| seen.insert(address.clone())).take(MAX_SUGGESTED).collect()
}

fn matches(pattern: &str, path: &RelPath) -> bool {
    let mut builder = GitignoreBuilder::new("");
    builder.add_line(None, pattern).is_ok()
        && builder.build().is_ok_and(|glob| glob.matched_path_or_any_parents(path, false).is_ignore())
}

/// The kernel's format. Sections that name the file most closely come first.
fn maintainers(file: &str, path: &RelPath) -> Vec<Address> {
    let covers = |pattern: &str| {
        let literal = pattern.split(['*', '?', '[']).next().unwrap_or_default();
        // `dir/*` stops at that folder's own files; `dir/` goes all the way down.
        let is_too_deep = pattern.ends_with('*') && pattern.matches('/').count() != path.as_str().matches('/').count();
        path.as_str().starts_with(literal) && !is_too_deep && matches(&format!("/{pattern}"), path)
    };
    let mut sections = Vec::new();
    for section in file.lines().collect::<Vec<_>>().split(|line| line.trim().is_empty()) {
        let fields = |tag: &'static str| section.iter().filter_map(move |line| line.strip_prefix(tag)).map(str::trim);
        let closeness = fields("F:")
            .filter(|pattern| covers(pattern))
            .map(|pattern| pattern.trim_end_matches(['*', '/']).len())
            .max();
        if let Some(closeness) = closeness.filter(|_| !fields("X:").any(covers)) {
            let addresses =
                fields("M:").chain(fields("R:")).chain(fields("L:").filter_map(|list| list.split_whitespace().next()));
            sections
                .push((closeness, addresses.filter_map(|written| Address::parse(written).ok()).collect::<Vec<_>>()));
        }
    }
    sections.sort_by_key(|(closeness, _)| std::cmp::Reverse(*closeness));
    sections.into_iter().flat_map(|(_, addresses)| addresses).collect()
}

/// The last matching rule wins. Handles such as `@team` have no address.
fn code_owners(file: &str, path: &RelPath) -> Vec<Address> {
    let mut rules = file.lines().rev().map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    let owners = rules.find_map(|mut words| matches(words.next()?, path).then_some(words));
    owners.into_iter().flatten().filter_map(|owner| Address::parse(owner).ok()).collect()
}

fn authors(tree: &Tree, path: &RelPath) -> Vec<Address> {
    let mut commits: BTreeMap<Address, usize> = BTreeMap::new();
    for author in tree
        .git()
        .map(|git| git.authors_of(path.as_str()))
        .unwrap_or_default()
        .iter()
        .filter(|author| !author.contains("noreply"))
    {
        Address::parse(author).into_iter().for_each(|address| *commits.entry(address).or_default() += 1);
    }
    let mut authors: Vec<(Address, usize)> = commits.into_iter().collect();
    authors.sort_by_key(|(_, commits)| std::cmp::Reverse(*commits));
    authors.into_iter().take(MAX_AUTHORS).map(|(address, _)| address).collect()
}

//! Source that is not the project's shipped code.

use super::Exclusion;

pub fn by_path(path: &str) -> Option<Exclusion> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let in_any = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    if in_any(&["vendor", "third_party", "node_modules"]) {
        Some(Exclusion::Vendored)
    } else if in_any(&["test", "tests", "testdata", "__tests__", "spec", "fuzz", "benches", "examples"])
        || stem.starts_with("test_")
        || ["test", "tests"].contains(&stem)
        || ["_test", "_tests", "_spec", ".test", ".spec"].iter().any(|end| stem.ends_with(end))
    {
        Some(Exclusion::Test)
    } else {
        stem.ends_with(".min").then_some(Exclusion::Minified)
    }
}

pub fn by_content(text: &str) -> Option<Exclusion> {
    let head = text[..text.floor_char_boundary(600)].to_lowercase();
    if head.contains("@generated") || head.contains("do not edit") {
        Some(Exclusion::Generated)
    } else {
        (text.len() > 2_000 && text.len() / text.lines().count().max(1) > 300).then_some(Exclusion::Minified)
    }
}

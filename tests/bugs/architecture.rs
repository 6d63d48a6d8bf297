//! The rules of docs/architecture.md that the compiler does not check.

use std::path::Path;

use regex::Regex;

/// Each source file's top-level module, path and text.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    let describe = |path: std::path::PathBuf| {
        let below = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        (below.split(['/', '.']).next().unwrap().to_owned(), below, std::fs::read_to_string(path).unwrap())
    };
    files.map(describe).filter(|(module, ..)| module != "lib" && module != "main").collect()
}

#[test]
fn a_module_uses_only_those_in_lower_groups() {
    let groups: Vec<&str> = include_str!("../../src/lib.rs").split("\n\n").collect();
    let level = |module: &str| {
        groups
            .iter()
            .position(|group| group.contains(&format!("pub mod {module};")))
            .unwrap_or_else(|| panic!("no module {module}"))
    };
    let used = Regex::new(r"crate::(?:\{([^}]*)\}|(\w+))").unwrap();
    for (module, path, text) in sources() {
        for names in used.captures_iter(&text) {
            let names = names.get(1).or(names.get(2)).unwrap().as_str().split(',').map(str::trim);
            for other in names.filter(|other| !other.is_empty() && *other != module) {
                assert!(level(other) > level(&module), "{path} uses {other}");
            }
        }
    }
}

#[test]
fn sql_git_and_the_prompt_template_each_have_one_home() {
    for (module, path, text) in sources() {
        assert!(!text.contains("rusqlite") || ["ledger", "error"].contains(&module.as_str()), "{path} holds SQL");
        assert!(!text.contains("new(\"git\")") || module == "git", "{path} runs git");
        assert!(!text.contains("participating in a CTF"), "{path} copies the template");
    }
}

#[test]
fn every_pattern_compiles() {
    let literal = Regex::new(r##"(?s)pattern!\(\s*r(?:#"(.*?)"#|"(.*?)")\s*\)"##).unwrap();
    let all: String = sources().into_iter().map(|(_, _, text)| text).collect();
    let compiled = literal.captures_iter(&all).map(|found| Regex::new(found.extract::<1>().1[0]).unwrap());
    assert_eq!(compiled.count(), all.matches("pattern!(").count());
}

#[test]
fn every_family_that_is_evidence_has_its_words_for_a_context() {
    let families: toml::Table = include_str!("../../src/surface/ranking/data/families.toml").parse().unwrap();
    let worded: toml::Table = include_str!("../../src/surface/context.toml").parse().unwrap();
    let evidence = families.iter().filter(|(_, family)| family.get("criterion").is_some());
    assert_eq!(evidence.map(|(name, _)| name).collect::<Vec<_>>(), worded.keys().collect::<Vec<_>>());
}

#[test]
fn the_skill_fits_its_budget_and_hunters_cannot_edit_or_judge() {
    // Such prose takes about four characters a token, so three is a safe bound.
    assert!(bugs::skill::SKILL.len() / 3 < 5_000);
    let tools = bugs::skill::HUNTER.text.lines().find_map(|line| line.strip_prefix("tools: ")).unwrap();
    let names: std::collections::BTreeSet<&str> =
        tools.split(", ").map(|tool| tool.rsplit("__").next().unwrap()).collect();
    assert_eq!(names, ["Glob", "Grep", "Read", "read_cited_lines", "run_proof", "submit_hunt"].into());
}

//! Coverage-guided fuzzing of one parser, named by `PARSER`: citations, logs, mail, scopes or patches.
#![no_main]

use std::sync::LazyLock;

use bugs::config::RepoConfig;
use bugs::patch::Patch;
use bugs::source::{Citation, Reference, RelPath, SourceFile, Tree};
use bugs::surface::Scope;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));
static TREE: LazyLock<Tree> =
    LazyLock::new(|| Tree::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../skill").as_ref()).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = bugs::text::decode(bytes).unwrap_or_default();
    let (first, second) = text.split_once('~').unwrap_or((&text, ""));
    match PARSER.as_str() {
        "citations" => {
            let references = Reference::all_in(first).into_iter().chain([Reference::parse(first)]);
            let line = references
                .filter_map(|reference| reference.lines)
                .inspect(|(first, last)| assert!(first <= last))
                .last();
            let file = SourceFile::new(RelPath::new("a.zig").unwrap(), second.to_owned());
            if let Ok(cited) = Citation::check(&file, line.map_or(1, |(first, _)| first), None, first) {
                assert!(file.lines(cited.first_line, cited.end_line).contains(&cited.quote));
                bugs::finding::Site::within(&file, &cited);
            }
        }
        "logs" => {
            bugs::proof::diagnose(&text, 1);
            assert!(bugs::proof::telling_part(&text, 80).chars().count() <= 80);
        }
        "mail" => assert!(bugs::publish::mail::commands(&text).len() <= text.matches("#bugs").count()),
        "scopes" => {
            let config = RepoConfig::parse(Some(second.as_bytes())).unwrap_or_default();
            for area in
                Scope::resolve(&TREE, &config, &Scope::words(&TREE, first)).map(|scope| scope.areas).unwrap_or_default()
            {
                assert!(TREE.absolute(&area.path).canonicalize().unwrap().starts_with(TREE.root()));
            }
        }
        "patches" => {
            Patch::parse(first).into_iter().flat_map(|patch| patch.files).for_each(|file| drop(file.apply(second)))
        }
        other => panic!("no parser `{other}`"),
    }
});

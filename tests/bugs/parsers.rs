//! Seeded property tests of the parsers written here. `fuzz/` drives the same ones by coverage.

use bugs::config::RepoConfig;
use bugs::patch::Patch;
use bugs::proof::{Diagnosis, diagnose, telling_part};
use bugs::publish::mail::{Command, commands};
use bugs::source::{Citation, Reference, RelPath, SourceFile, Tree};
use bugs::surface::Scope;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Text made of these pieces and of any characters, since pure noise would get nowhere in a parser.
fn made_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(
        prop_oneof![4 => prop::sample::select(pieces).prop_map(str::to_owned), 1 => ".{0,4}", 1 => "[0-9]{1,12}"],
        0..24,
    )
    .prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_citation_reads_back_in_every_spelling(name in "[a-zé/ _-]{0,9}[a-z]\\.[a-z]{1,3}", first in 1..9_999_u32, more in 0..99_u32, spelling in 0..5) {
        let last = first + more;
        let written = match spelling {
            0 => format!("{name}:{first}-{last}"),
            1 => format!("{name}#L{first}-L{last}"),
            2 => format!("{name}:{first}:7–{last}:9"),
            3 => format!("`{name}` lines {first} to {last}"),
            _ => format!("{name} (lines {last}-{first})"),
        };
        prop_assert_eq!(Reference::parse(&written), Reference { name: name.trim(), lines: Some((first, last)) });
    }

    #[test]
    fn any_citation_gives_ordered_lines(written in made_of(&["a.rs", ":", "#L", "-", "–", " lines ", "`", "(", ")", ","])) {
        for reference in Reference::all_in(&written).into_iter().chain([Reference::parse(&written)]) {
            prop_assert!(written.contains(reference.name) && reference.lines.is_none_or(|(first, last)| first <= last));
        }
    }

    #[test]
    fn an_accepted_quote_stands_at_its_lines(source in made_of(&["let a", " = ", "b[i];", "\n", "\u{202e}", "é"]), quote in made_of(&["a", "b[i]", " ", "é", r"\u{202e}"]), line: u32) {
        let file = SourceFile::new(RelPath::new("a.rs").unwrap(), source);
        if let Ok(cited) = Citation::check(&file, line, None, &quote) {
            prop_assert!(file.lines(cited.first_line, cited.end_line).contains(&cited.quote) && (cited.first_line..=cited.end_line).contains(&cited.line));
        }
    }

    #[test]
    fn any_log_gives_a_one_line_title(status in 0..140, log in made_of(&[
        "\n", "thread 'a' panicked at a.rs:1:2:\n", "Traceback (most recent call last):\n", "  File \"a.py\", line 3, in f\n", "KeyError: ",
        "ERROR: AddressSanitizer: ", "    #0 0x1 in f a.c:3\n", "panic: ", "\ngoroutine ", "BUG: KASAN: ", "f+0x1/0x2", "= FAILURES =\n", "__ t __\n", "E   ", "\u{1b}[0m",
    ])) {
        if let Diagnosis::Failed(failure) = diagnose(&log, status) {
            prop_assert!(failure.title.chars().count() < 300 && !failure.title.contains(char::is_control));
        }
        prop_assert!(telling_part(&log, 80).chars().count() <= 80);
    }

    #[test]
    fn quoted_mail_holds_no_command(body in made_of(&["\n", "#bugs ", "fix: ", "dup:", "invalid", "uncc", " ", ">"])) {
        let quoted: String = body.lines().map(|line| format!("> {line}\n")).collect();
        prop_assert_eq!(commands(&format!("{quoted}#bugs invalid\n")), [Command::Invalid]);
        prop_assert!(commands(&body).len() <= body.matches("#bugs").count());
    }

    #[test]
    fn no_scope_leaves_the_root(typed in made_of(&["ledger", "..", "/", ".", " ", "\"", "\\", ",", "dcs", "@", "/etc", "~"])) {
        static TREE: std::sync::LazyLock<Tree> = std::sync::LazyLock::new(|| Tree::open(concat!(env!("CARGO_MANIFEST_DIR"), "/src").as_ref()).unwrap());
        if let Ok(scope) = Scope::resolve(&TREE, &RepoConfig::parse(None).unwrap(), &Scope::words(&TREE, &typed)) {
            prop_assert!(scope.areas.iter().all(|area| TREE.absolute(&area.path).canonicalize().unwrap().starts_with(TREE.root())));
        }
    }

    #[test]
    fn an_exact_diff_applies_to_give_the_same_text(before in "([a-c]{1,2}\n){1,12}", after in "([a-c]{1,2}\n){1,12}") {
        prop_assume!(before != after);
        let diff = similar::TextDiff::from_lines(&before, &after).unified_diff().header("a/x", "b/x").to_string();
        prop_assert_eq!(Patch::parse(&diff).unwrap().files[0].apply(&before).unwrap(), after);
    }
}

//! The commit that `bugs origin` suspects.

use serde_json::Value;

use crate::support::{Fixture, succeeded};

const COPY: &str = "\
int copy_packet(char *target, const char *packet, int length, int room)
{
    if (length > room - 1)
        return reject_oversized_packet(packet, length);
    strncpy(target, packet, length + 2 * HEADER);
    return length;
}
";
const OTHER: &str = "int version(void)\n{\n    return 3;\n}\n";

/// A project whose second commit, returned with it, added `copy.c` long ago.
fn project() -> (Fixture, String) {
    let project = Fixture::committed(&[("other.c", OTHER)]);
    project.write("copy.c", COPY);
    project.commit("Copy packets");
    let added = date(&project, 2015);
    (project, added)
}

fn origin(project: &Fixture, place: &str) -> Value {
    project.json(&["origin", place, "--json"])
}

fn method(origin: &Value) -> &str {
    origin["method"].as_str().unwrap()
}

fn edit(project: &Fixture, path: &str, from: &str, to: &str) {
    let before = std::fs::read_to_string(project.root.join(path)).unwrap();
    assert!(before.contains(from), "{from}");
    project.write(path, before.replace(from, to));
}

fn change(project: &Fixture, from: &str, to: &str) -> String {
    edit(project, "copy.c", from, to);
    project.commit("Tidy up")
}

/// Gives the last commit a date, and returns its new id.
fn date(project: &Fixture, year: u32) -> String {
    let mut git = project.program("git");
    git.args(["-c", "user.name=M", "-c", "user.email=m@example.org", "commit", "-q", "--amend", "--no-edit"]);
    succeeded(git.env("GIT_COMMITTER_DATE", format!("{year}-01-01T00:00:00Z")).output().unwrap());
    project.git(&["rev-parse", "HEAD"])
}

#[test]
fn gives_a_fixes_line_and_the_first_tag() {
    let (project, added) = project();
    project.git(&["tag", "v0.9", "HEAD~"]);
    assert!(origin(&project, "copy.c:5")["first_tag"].is_null());
    for tag in ["v1.9", "v1.10"] {
        project.commit("Release");
        project.git(&["tag", tag]);
    }
    let found = origin(&project, "copy.c:3-5");
    let fixes = format!("Fixes: {} (\"Copy packets\")", &added[..12]);
    assert_eq!(found["commit"], added);
    assert_eq!(found["fixes"], fixes);
    assert_eq!(found["first_tag"], "v1.9");
    assert!(project.run(&["origin", "copy.c:5"]).starts_with(&fixes));
}

#[test]
fn follows_code_to_another_file_and_a_file_to_another_name() {
    let (project, added) = project();
    project.write("copy.c", "/* Moved. */\n");
    project.write("other.c", format!("{OTHER}{COPY}"));
    project.commit("Move");
    assert_eq!(origin(&project, "other.c:10")["commit"], added);
    project.git(&["mv", "other.c", "wire.c"]);
    project.commit("Rename");
    assert_eq!(origin(&project, "wire.c:9")["commit"], added);
}

#[test]
fn looks_through_formatting_comments_and_renamed_variables() {
    let (project, added) = project();
    let skipped = [
        change(&project, "length + 2 * HEADER", "length + (2 * HEADER)"),
        change(&project, "strncpy(target, packet, ", "strncpy(target,\n            packet, "),
        change(&project, "HEADER));", "HEADER)); /* With the header. */"),
        change(&project, "length", "size"),
    ];
    let found = origin(&project, "copy.c:5-6");
    assert_eq!(found["commit"], added);
    assert!(skipped.iter().all(|commit| method(&found).contains(&commit[..12])), "{found}");
}

#[test]
fn looks_through_a_function_renamed_in_another_file() {
    let (project, _) = project();
    let called = change(&project, "return length;", "return length + version();");
    edit(&project, "other.c", "version", "protocol_version");
    change(&project, "version", "protocol_version");
    assert_eq!(origin(&project, "copy.c:6")["commit"], called);
}

#[test]
fn looks_through_a_python_formatter() {
    let project = Fixture::committed(&[("run.py", "def run(name):\n    return call('ls ' + name, shell=True)\n")]);
    let added = project.git(&["rev-parse", "HEAD"]);
    project.write("run.py", "def run(name):\n    return call(\n        \"ls \" + name,\n        shell=True,\n    )\n");
    project.commit("Format");
    assert_eq!(origin(&project, "run.py:2-5")["commit"], added);
}

#[test]
fn blames_a_real_change_however_small() {
    for (from, to) in [
        ("length > room", "length >= room"),
        ("room - 1", "room - 0"),
        ("room - 1", "room"),
        ("packet, length + 2", "packet, room + 2"),
        ("(target, packet,", "(packet, target,"),
        ("length + 2 * HEADER", "(length + 2) * HEADER"),
        ("strncpy", "memcpy"),
        ("HEADER", "TRAILER"),
    ] {
        let (project, _) = project();
        let changed = change(&project, from, to);
        change(&project, "return reject_oversized_packet(", "return reject_oversized_packet(\n");
        assert_eq!(origin(&project, "copy.c:1-8")["commit"], changed, "{to}");
    }
}

#[test]
fn taking_a_line_out_of_its_condition_is_a_change_and_indenting_it_is_not() {
    let guarded = "def wipe(user):\n    if user.is_admin:\n        log(user)\n        drop_all_tables(user)\n";
    let project = Fixture::committed(&[("wipe.py", guarded)]);
    let added = date(&project, 2015);
    edit(&project, "wipe.py", "    ", "  ");
    project.commit("Indent by two");
    assert_eq!(origin(&project, "wipe.py:4")["commit"], added);
    edit(&project, "wipe.py", "    drop", "  drop");
    let unguarded = project.commit("Tidy up");
    assert_eq!(origin(&project, "wipe.py:4")["commit"], unguarded);
    edit(&project, "wipe.py", "  ", "\t");
    project.commit("Indent with tabs");
    assert_eq!(origin(&project, "wipe.py:4")["commit"], unguarded);
}

#[test]
fn comments_and_braces_among_the_lines_do_not_count() {
    let (project, added) = project();
    change(&project, "    return length;", "    /* All is well. */\n\n    return length;");
    assert_eq!(origin(&project, "copy.c:5-9")["commit"], added);
    assert!(origin(&project, "copy.c:6-7")["commit"].is_string());
}

#[test]
fn honours_the_committed_list_of_commits_to_ignore() {
    let (project, added) = project();
    let swept = change(&project, "strncpy", "port_strncpy");
    assert_eq!(origin(&project, "copy.c:5")["commit"], swept);
    project.write(".git-blame-ignore-revs", format!("# Sweeps\nnot a commit\n{swept} # Porting\n"));
    project.commit("List sweeps");
    project.git(&["config", "blame.ignoreRevsFile", "missing"]);
    let found = origin(&project, "copy.c:5");
    assert_eq!(found["commit"], added);
    assert!(method(&found).contains(".git-blame-ignore-revs"));
}

#[test]
fn much_newer_code_beside_the_line_is_suspected_if_it_is_in_the_same_function() {
    let (project, added) = project();
    change(&project, "length;\n}\n", &format!("length;\n}}\n{OTHER}"));
    date(&project, 2017);
    assert_eq!(origin(&project, "copy.c:5")["commit"], added);

    let beside = change(&project, "    strncpy", "    packet = unwrap(packet);\n    strncpy");
    let found = origin(&project, "copy.c:6");
    assert_eq!(found["commit"], beside);
    assert!(method(&found).contains("code around") && method(&found).contains(&added[..12]), "{found}");
}

#[test]
fn reformatted_or_ignored_code_beside_the_line_is_not_suspected() {
    let (project, added) = project();
    change(&project, "room - 1", "(room - 1)");
    let swept = change(&project, "return length;", "return (int)length;");
    project.write(".git-blame-ignore-revs", swept);
    project.commit("List sweeps");
    assert_eq!(origin(&project, "copy.c:5")["commit"], added);
}

#[test]
fn of_two_commits_of_one_age_the_nearer_is_suspected() {
    let (project, _) = project();
    let nearer = change(&project, "return length;", "return length + 1;");
    change(&project, "room - 1", "room");
    assert_eq!(origin(&project, "copy.c:5")["commit"], nearer);
}

#[test]
fn the_author_of_most_lines_outweighs_a_touch_up_of_about_the_same_age() {
    let (project, added) = project();
    change(&project, "room - 1", "room");
    let touched = date(&project, 2016);
    assert_eq!(origin(&project, "copy.c:3-6")["commit"], touched);
    project.write("other.c", "");
    project.commit("Years later");
    date(&project, 2025);
    let found = origin(&project, "copy.c:3-6");
    assert_eq!(found["commit"], added);
    assert!(method(&found).contains(&touched[..12]), "{found}");
}

#[test]
fn uncommitted_lines_have_no_origin_and_do_not_shift_the_others() {
    let (project, _) = project();
    let changed = change(&project, "room - 1", "room");
    project.write("copy.c", format!("int a;\nint b;\n{}", COPY.replace("room - 1", "room")));
    let found = origin(&project, "copy.c:1-2");
    assert!(found["commit"].is_null() && method(&found).contains("not committed"), "{found}");
    assert_eq!(origin(&project, "copy.c:5")["commit"], changed);
}

#[test]
fn a_shallow_clone_says_that_it_cannot_know() {
    let (project, _) = project();
    change(&project, "HEADER);", "HEADER); // Whole.");
    change(&project, "room - 1", "room");
    // Of one age with this change, the boundary would outweigh it if it took part.
    let changed = date(&project, 2015);
    project.git(&["clone", "-q", "--depth=3", &format!("file://{}", project.root.display()), "../shallow"]);
    let root = project.outside.join("shallow");
    let in_clone = |place| project.json(&["origin", place, "--json", "--root", root.to_str().unwrap()]);
    let found = in_clone("copy.c:5");
    assert!(found["commit"].is_null() && method(&found).contains("shallow clone cannot know"), "{found}");
    assert_eq!(in_clone("copy.c:3")["commit"], changed);
}

#[test]
fn a_root_that_is_a_subfolder_follows_code_from_outside_it() {
    let (project, added) = project();
    project.git(&["mv", "copy.c", "a \"copy\".c"]);
    edit(&project, "a \"copy\".c", "HEADER);", "HEADER); // Whole.");
    project.commit("Comment");
    project.write("lib/net/other.c", OTHER);
    project.git(&["mv", "a \"copy\".c", "lib/net/copy.c"]);
    project.commit("Move");
    let root = project.root.join("lib");
    let found = project.json(&["origin", "net/copy.c:5", "--json", "--root", root.to_str().unwrap()]);
    assert_eq!(found["commit"], added);
}

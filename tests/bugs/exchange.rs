//! Moving ledgers between people, worktrees and folders.

use serde_json::json;

use crate::support::*;

fn import(into: &Fixture, exports: &[&String]) {
    for export in exports {
        succeeded(feed(into.command(&["import"]), export.as_bytes()));
    }
}

#[test]
fn an_import_is_the_same_in_any_order_and_when_repeated() {
    let [alpha, beta, forward, backward] = [(); 4].map(|()| Fixture::new(&[("wire.py", PYTHON)]));
    let found = |project: &Fixture, title: &str| {
        [PYTHON_BUG, "length = packet[0]"]
            .map(|quote| project.audit().establish(with(project.finding("wire.py", quote), json!({ "title": title }))))
    };
    let [first, second] = found(&alpha, "One wording");
    assert_eq!(found(&beta, "Another"), [first.clone(), second.clone()], "two machines mint the same ids");
    alpha.run(&["mark", &first, "duplicate", &second]);
    beta.run(&["mark", &second, "duplicate", &first]);

    let (from_alpha, from_beta) = (alpha.run(&["export"]), beta.run(&["export"]));
    import(&forward, &[&from_alpha, &from_beta, &from_alpha]);
    import(&backward, &[&from_beta, &from_alpha]);
    let merged = forward.run(&["export"]);
    assert_eq!((&merged, forward.run(&["list"])), (&backward.run(&["export"]), backward.run(&["list"])));
    from_alpha.lines().chain(from_beta.lines()).for_each(|record| has(&merged, record));
    assert_eq!(
        forward.json(&["list", "--status", "open", "--json"])["total"],
        1,
        "merged into each other, one stays open"
    );
}

#[test]
fn imported_proofs_and_clearances_count_only_once_accepted_here() {
    let (theirs, ours) = (python_project(), python_project());
    let id = theirs.audit().reproduced(python_proof());
    theirs.run(&["mark", &id, "disclosed"]);
    let export = theirs.run(&["export"]);
    import(&ours, &[&export]);
    let standing = || ["reproduced", "public"].map(|field| ours.show(&id)[field] == true);
    assert_eq!(standing(), [false, false]);
    ours.run(&["repro", &id]);
    assert_eq!(standing(), [true, false]);
    succeeded(feed(ours.command(&["import", "--accept-clearances"]), export.as_bytes()));
    assert_eq!(standing(), [true, true]);
}

#[test]
fn a_damaged_or_newer_export_imports_nothing() {
    let (theirs, ours) = (python_project(), python_project());
    theirs.audit().submit(theirs.finding("wire.py", PYTHON_BUG));
    let export = theirs.run(&["export"]);
    for (bad, advice) in [
        (format!("{export}{{\"event\":"), "line 5"),
        (String::new(), "is empty"),
        (export.replacen("\"version\":1", "\"version\":2", 1), "newer"),
        (export.replace("\"wire.py\"", "\"../x\""), "outside"),
    ] {
        has(&failed(feed(ours.command(&["import"]), bad.as_bytes())), advice);
    }
    assert_eq!(ours.run(&["export"]).lines().count(), 1);
}

#[test]
fn worktrees_share_a_ledger_and_a_fork_or_a_moved_folder_joins_only_when_linked() {
    let project = python_project();
    project.audit().submit(project.finding("wire.py", PYTHON_BUG));
    let [worktree, fork, forged, moved] =
        ["worktree", "fork", "forged", "moved"].map(|name| project.outside.join(name).to_str().unwrap().to_owned());
    project.git(&["worktree", "add", "-q", &worktree]);
    project.git(&["clone", "-q", ".", &fork]);
    write(format!("{forged}/.git").as_ref(), std::fs::read(format!("{worktree}/.git")).unwrap());
    let run = |root: &str, args: &[&str]| succeeded(project.command(args).current_dir(root).output().unwrap());
    let knows_it = |root: &str| run(root, &["list"]).contains("wire.py:8");
    assert_eq!([&worktree, &fork, &forged].map(|root| knows_it(root)), [true, false, false]);

    std::fs::rename(&project.root, &moved).unwrap();
    assert!(!knows_it(&moved));
    run(&moved, &["link", project.root.to_str().unwrap()]);
    assert!(knows_it(&moved));
    run(&moved, &["link", "--undo"]);
    assert!(!knows_it(&moved));
}

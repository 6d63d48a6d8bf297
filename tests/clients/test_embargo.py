"""Who may make a bug public, and that nothing of any other bug gets out."""

import json
import random
import shutil

import pytest
from reporting import FAULT, FAULT_LINE, LIST, SECURITY, Desk, everything, parsed, source


def test_a_bug_is_public_only_once_a_person_clears_it(project):
    desk = Desk(project, "a", "b", "c", "d")
    medium = desk.submit("a")
    assert "unverified" in desk.bugs("mark", medium, "public", status=2).stderr
    desk.confirm(medium)
    low, high = desk.confirmed("b", severity="low"), desk.confirmed("c", severity="high")
    critical = desk.confirmed("d", severity="critical")
    assert desk.published() == set()

    for serious in (high, critical):
        for flags in ([], ["--override"], ["--reason", "Known"], ["--override", "--reason", " "]):
            assert "disclosed" in desk.bugs("mark", serious, "public", *flags, status=2).stderr
    desk.bugs("mark", medium, "public")
    desk.bugs("mark", low, "public")
    assert desk.published() == {medium, low}
    desk.bugs("mark", high, "disclosed")
    desk.bugs("mark", critical, "public", "--override", "--reason", "Already known")
    assert desk.published() == {medium, low, high, critical}


def test_a_withdrawn_bug_leaves_the_site_and_other_files_stay(project):
    desk = Desk(project, "rated", "sighted", "judged", "marked", "merged", "hidden")
    empty = desk.publish()
    bugs = {name: desk.public(name, component=name) for name in ("rated", "sighted", "judged", "marked", "merged")}
    assert desk.published() == set(bugs.values())
    (desk.site / "CNAME").write_text("bugs.example.org")

    desk.bugs("mark", bugs["rated"], "--severity", "high")
    desk.bugs("mark", bugs["rated"], "--severity", "medium")
    desk.submit("sighted", severity="critical")
    desk.confirm(bugs["judged"], severity="high")
    desk.bugs("mark", bugs["marked"], "embargoed")
    desk.bugs("mark", bugs["merged"], "duplicate", desk.confirmed("hidden"))
    assert desk.publish() == empty | {"CNAME": "bugs.example.org"}
    assert list((desk.site / "bug").iterdir()) == []


def test_an_embargoed_bug_is_mailed_only_to_the_security_contact(project):
    desk = Desk(project, "a")
    bug = desk.confirmed("a")
    refused = desk.draft(bug, "--to", LIST, status=2)
    assert (refused.stdout, "embargo" in refused.stderr) == ("", True)
    mail = parsed(desk.draft(bug).stdout)
    assert mail["To"] == SECURITY
    assert "Closes:" not in mail.get_content()
    desk.configure(security_contact=None)
    assert "mail.security_contact" in desk.bugs("mail", "send", bug, stdin="y\n", status=2).stderr


def test_an_imported_clearance_counts_only_once_accepted(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    export = desk.bugs("export").stdout
    project.env["BUGS_HOME"] = str(project.scratch / "other")
    desk.bugs("import", stdin=export)
    assert desk.published() == set()
    desk.bugs("import", "--accept-clearances", stdin=export)
    assert desk.published() == {bug}


def test_an_imported_earlier_sighting_does_not_inherit_a_clearance(project):
    desk = Desk(project, "a")
    desk.confirm(desk.submit("a", title="SECRET", patch=desk.patch("a", " # SECRET")), data_flow="SECRET")
    export = desk.bugs("export").stdout
    project.env["BUGS_HOME"] = str(project.scratch / "other")
    desk.audit, desk.hunts = project.call("map_surface")["audit"], {}
    bug = desk.public("a")
    desk.bugs("import", stdin=export)
    assert desk.published() == {bug}
    assert "SECRET" not in everything(desk.publish())


def test_what_is_found_later_at_a_public_bug_waits_for_a_person(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    proof = desk.proof("a", "print('SECRET')", " # SECRET")
    assert desk.submit("a", proof, title="SECRET", impact="SECRET", patch=proof["patch"]) == bug
    desk.confirm(bug, data_flow="SECRET flow")
    assert "SECRET" not in everything(desk.publish()) + desk.draft(bug, "--to", LIST).stdout
    desk.bugs("mark", bug, "public")
    assert "SECRET flow" in desk.publish()[f"bug/{bug}/description.txt"]


def test_a_public_bug_cannot_name_a_hidden_one(project):
    desk = Desk(project, "a", "b")
    hidden = desk.confirmed("a")
    bug = desk.public("b", impact=f"Like {hidden}, test_{hidden}_b and {hidden.upper()}.")
    public = everything(desk.publish()) + desk.draft(bug, "--to", LIST).stdout
    assert hidden not in public.lower()
    assert "Like [withheld], test_[withheld]_b and [withheld]." in public


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_happens_to_embargoed_bugs_changes_a_public_byte(project, seed):
    dice = random.Random(seed)
    names = [f"MARKER{number}" for number in range(5)]
    files = {f"wire/{name}.py": source(name) + "# MARKER\n" for name in names}
    desk = Desk(project, "a", "b", files=files)
    public = [desk.public("a", component="shared"), desk.public("b", severity="high")]

    def seen():
        mails = [desk.draft(bug, "--to", LIST, "--include-reproducer").stdout for bug in public]
        undated = [[line for line in mail.splitlines() if not line.startswith("Date: ")] for mail in mails]
        return desk.publish("--include-reproducers"), undated

    def sight(name, severities=("low", "medium", "high", "critical"), proof=None):
        text = {field: f"MARKER {field} {dice.random()}" for field in ("title", "impact")}
        related = {"path": f"wire/{name}.py", "line": FAULT_LINE, "quote": FAULT.strip(), "role": "MARKER"}
        fields = text | {"related": [related], "patch": desk.patch(name, " # MARKER")}
        fields |= {"component": dice.choice(["shared", "MARKER"]), "severity": dice.choice(severities)}
        return desk.submit(name, proof, sketch="MARKER sketch", **fields)

    before = seen()
    hidden = {name: sight(name) for name in names[1:]}
    hidden[names[0]] = sight(names[0], proof=desk.proof(names[0], "print('MARKER')", " # MARKER"))

    def mark(bug, *words):
        # A refusal, as of a merge that would make a cycle, is as good a step as any.
        desk.bugs("mark", bug, *words, "--reason", "MARKER", status=None)

    def clear_then_raise(bug):
        mark(bug, "open", "--severity", "low")
        mark(bug, "public")
        mark(bug, "--severity", dice.choice(["medium", "high", "critical"]))

    def clear_elsewhere(bug):
        other = project.scratch / "other"
        shutil.rmtree(other, ignore_errors=True)
        shutil.copytree(project.state, other)
        project.env["BUGS_HOME"] = str(other)
        mark(bug, "open")
        desk.bugs("mark", bug, "disclosed", status=None)
        export = desk.bugs("export").stdout
        project.env["BUGS_HOME"] = str(project.state)
        desk.bugs("import", stdin=export)

    def sight_at_a_public_bug_and_split(_):
        sight("a", ["low", "medium"])
        split = json.loads(desk.bugs("mark", public[0], "split", "--json").stdout)
        hidden[f"split {split['id']}"] = split["id"]

    steps = [
        lambda bug: desk.confirm(hidden[dice.choice(names)], data_flow="MARKER", guards="MARKER", reason="MARKER"),
        lambda bug: sight(dice.choice(names)),
        lambda bug: mark(bug, "duplicate", dice.choice(public)),
        lambda bug: mark(bug, "duplicate", dice.choice(list(hidden.values()))),
        lambda bug: mark(bug, dice.choice(["open", "fixed", "invalid", "upstream", "fix_pending", "fixed_upstream"])),
        lambda bug: mark(bug, "reported", "MARKER@example.org", "--assignee", "MARKER", "--reviewed-by", "MARKER"),
        clear_then_raise,
        clear_elsewhere,
        sight_at_a_public_bug_and_split,
    ]
    for step in dice.sample(steps * 2, len(steps) * 2):
        step(dice.choice(list(hidden.values())))
        assert desk.publish("--include-reproducers") == before[0]
    assert seen() == before
    assert not any(word in str(before) for word in ["MARKER", *hidden.values()])

    # The markers are there to be found. The first `open` may only undo a merge.
    mark(hidden[names[0]], "open")
    mark(hidden[names[0]], "open")
    desk.bugs("mark", hidden[names[0]], "disclosed")
    assert "MARKER title" in everything(desk.publish())

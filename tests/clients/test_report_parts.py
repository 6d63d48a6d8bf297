"""The seven parts of a report, and what is kept out of them."""

from reporting import LIST, SITE, Desk, everything, parsed, source

PARTS = {"description.txt", "tree.txt", "config.txt", "crash.txt", "reproducer.sh.txt", "origin.txt", "fix.patch"}


def files_of(desk, bug, *flags):
    folder = f"bug/{bug}/"
    return {path.removeprefix(folder): text for path, text in desk.publish(*flags).items() if path.startswith(folder)}


def test_missing_parts_are_named_and_completing_a_bug_fills_them_in(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    mail = parsed(desk.draft(bug, "--to", LIST).stdout).get_content()
    for heading in ("Config and environment", "Crash log", "Reproducer", "Suggested patch"):
        assert f"{heading}:\n  missing" in mail
    assert files_of(desk, bug)["index.html"].count('class="absent">Missing') == 4

    assert project.call("run_proof", finding=bug, **desk.proof("a", "padding = 1"))["verdict"] == "fix_verified"
    assert "padding = 1" in files_of(desk, bug)["reproducer.sh.txt"]
    assert project.call("complete_bug", finding=bug)["missing"] == []
    files = files_of(desk, bug)
    assert set(files) == PARTS | {"index.html"}
    assert "A language model found this bug" in files["description.txt"]
    assert desk.origin in files["tree.txt"]
    assert "Python 3" in files["config.txt"]
    assert "IndexError" in files["crash.txt"]
    assert "padding" not in files["reproducer.sh.txt"]
    fixes = f'Fixes: {desk.origin[:12]} ("Read headers")'
    assert fixes in files["origin.txt"]
    assert "needs human review" in files["index.html"]

    mail = desk.draft(bug, "--to", LIST).stdout
    assert f"\nReported-by: Bug Bot <bot+{bug}@example.org>\nCloses: {SITE}/bug/{bug}/\n{fixes}\n" in mail
    assert "Signed-off-by" not in mail
    script = desk.site / f"bug/{bug}/reproducer.sh.txt"
    assert "IndexError" in project.run("sh", script, status=1).stderr
    project.git("apply", desk.site / f"bug/{bug}/fix.patch")
    project.run("sh", script)


def test_the_reproducer_of_a_security_bug_is_withheld_unless_asked_for(project):
    desk = Desk(project, "a", "b")
    proven = desk.confirmed("a", desk.proof("a"))
    assert "200, 17, 42" not in desk.draft(proven).stdout
    desk.bugs("mark", proven, "disclosed")
    desk.bugs("mark", proven, "public")
    desk.public("b", severity="high", sketch="Send 200, 17, 42.")
    public = everything(desk.publish()) + desk.draft(proven, "--to", LIST).stdout
    assert "200, 17, 42" not in public
    assert "withheld, because this is a security bug" in public
    assert "200, 17, 42" in desk.draft(proven, "--to", LIST, "--include-reproducer").stdout
    assert "200, 17, 42" in files_of(desk, proven, "--include-reproducers")["reproducer.sh.txt"]
    assert "reproducer.sh.txt" not in files_of(desk, proven)


def test_home_paths_and_secrets_are_scrubbed(project):
    # Made up, and put together here so that scanners do not take this file for a leak.
    key = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", "hush" * 16, "-----END " + "PRIVATE KEY-----"])
    secrets = [
        "/home/hush/src/x.py",
        "/Users/hush/x",
        "C:\\Users\\hush\\x",
        f"{project.home}/x",
        "ghp_" + "hush" * 9,
        "AKIA" + "HUSH" * 4,
        "https://user:hushhush@example.org/",
        "Authorization: Bearer " + "hush" * 6,
        "API_KEY=hush1234",
        'password = "hush1234"',
        key,
    ]
    desk = Desk(project, files={"wire/a.py": f'"""\n{key}\n"""\n{source("a")}'})
    text = " ".join(secrets)
    bug = desk.public("a", title=text[:400], impact=text, sketch=text, line=9)
    assert project.call("run_proof", finding=bug, **desk.proof("a", f"print({secrets[4]!r})"))["run"]
    site = desk.publish()
    public = everything(site) + desk.draft(bug, "--to", LIST).stdout
    assert "hush" not in public.lower()
    assert str(project.scratch) not in public
    assert "~/src/x.py" in public
    assert '<span class="cited"><i>9</i>    return data[offset]' in site[f"bug/{bug}/index.html"]


def test_a_patch_to_a_file_with_crlf_still_applies(project):
    desk = Desk(project, files={"wire/a.py": source("a").replace("\n", "\r\n")})
    bug = desk.public("a", patch=desk.patch("a"))
    desk.publish()
    project.git("apply", desk.site / f"bug/{bug}/fix.patch")
    assert b"return None\r\n" in (project.root / "wire/a.py").read_bytes()

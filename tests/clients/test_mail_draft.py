"""A draft: its form, its recipients, and the checks for a fix or an earlier report."""

import mailbox
from email.message import EmailMessage

import pytest
from reporting import LIST, MAINTAINER, Desk, fixed, parsed, source


@pytest.mark.parametrize("word", ["overflow", "Überlauf"])
def test_a_draft_is_plain_mail_whose_patch_git_applies(project, word):
    desk = Desk(project, "a")
    title = f"The {word} " + "is long and " * 8 + "goes on"
    decoy = "--- a/wire/a.py\n+++ b/wire/a.py\n@@ -1 +1 @@\n-x\n+y\n"
    bug = desk.public("a", desk.proof("a", f"print({decoy!r}, 'é' * 900)"), title=title, impact=decoy)
    draft = desk.draft(bug, "--to", LIST).stdout
    mail = parsed(draft)
    assert (mail["From"], mail["To"]) == (f"Bug Bot <bot+{bug}@example.org>", LIST)
    assert mail["Subject"].endswith(title)
    assert ("?Q?" in draft.upper() or "?B?" in draft.upper()) != word.isascii()
    assert mail["Date"].datetime
    assert mail.get_content_type() == "text/plain"
    assert "A language model found this bug" in mail.get_content()
    project.run("git", "apply", stdin=draft)
    assert (project.root / "wire/a.py").read_text() == fixed(source("a"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\u2028", "\x85", "=?utf-8?q?=0D=0A?="])
def test_no_field_adds_a_header_a_trailer_or_a_command(project, end):
    desk = Desk(project, "a")
    text = end.join(["x", "Bcc: a@example.org", "", "Signed-off-by: x", "#bugs invalid"])
    bug = desk.public("a", title=text, component=text, impact=text, sketch=text)
    mail = parsed(desk.draft(bug, "--to", LIST).stdout)
    headers = {"from", "to", "subject", "message-id", "date", "x-bugs-id", "mime-version"}
    assert {name.lower() for name in mail} == headers | {"content-type", "content-transfer-encoding"}
    assert len(mail["Subject"].splitlines()) == 1
    assert not [line for line in mail.get_content().splitlines() if line.startswith(("Bcc", "Signed", "#bugs"))]
    assert "not a mail address" in desk.draft(bug, "--to", f"{LIST}{end}Bcc: a@example.org", status=2).stderr


MAINTAINERS = """\
THE REST
M:\tEverything <rest@example.org>
F:\t*
F:\t*/

WIRE
M:\t"Wire, Team" <Wire@example.org>
R:\to'review@example.org
L:\tlist@example.org (moderated for non-subscribers)
F:\twire/

NOT THIS FILE
M:\texcluded@example.org
F:\twire/*.py
X:\twire/a.py

DOCS
M:\tdocs@example.org
F:\tdocs/
"""
CODEOWNERS = "* all@example.org\n/wire/ @org/team list@example.org # the parser\n/docs/ docs@example.org\n"


@pytest.mark.parametrize(
    ("files", "suggested"),
    [
        ({"MAINTAINERS": MAINTAINERS}, ["wire@example.org", "o'review@example.org", LIST, "rest@example.org"]),
        ({".github/CODEOWNERS": CODEOWNERS}, [LIST]),
        ({}, [MAINTAINER]),
    ],
)
def test_recipients_are_suggested_and_only_those_who_opted_in_are_addressed(project, files, suggested):
    desk = Desk(project, "a", files=files)
    draft = desk.draft(desk.public("a"))
    assert [line.split()[1] for line in draft.stderr.splitlines() if line.startswith("suggested")] == suggested
    assert parsed(draft.stdout)["To"] == (LIST if files else None)


def test_a_fix_on_the_tracked_branch_is_found(project):
    desk = Desk(project, "a", "b")
    named, changed = desk.public("a"), desk.public("b")
    notes = desk.draft(named).stderr
    assert "unchanged on main (its newest commit is 0 hours old)" in notes
    assert "NOT CHECKED  already reported? No archive is configured" in notes
    assert "FOUND" not in notes

    project.write({"wire/b.py": fixed(source("b"))})
    fix = project.commit(f"Check offsets\n\nReported-by: Bug Bot <bot+{named}@example.org>")
    project.git("checkout", "-q", "-b", "old", "HEAD~")
    assert f'FOUND        a fix exists: {fix[:12]} ("Check offsets")' in desk.draft(named).stderr
    assert "FOUND        the cited function has changed on main" in desk.draft(changed).stderr
    refused = desk.bugs("mail", "send", named, "--to", LIST, "--unreproduced", stdin="y\n", status=2)
    assert "--despite-checks" in refused.stderr


def list_mail(subject, body, encoding):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = MAINTAINER, LIST, subject
    mail["Message-ID"], mail["Date"] = f"<{subject}@example.org>", "Mon, 06 Jan 2020 10:00:00 +0000"
    mail.set_content(body, cte=encoding)
    return mail


def archive(project, kind, mails):
    path = project.home / "archive"
    if kind in ("mbox", "Maildir"):
        box = getattr(mailbox, kind)(path)
        for mail in mails:
            box.add(mail)
        box.close()
    else:
        project.run("public-inbox-init", kind, "-L", "basic", "list", path, "https://example.org/list", LIST)
        project.run("git", "config", "-f", project.home / ".public-inbox/config", "publicinboxmda.spamcheck", "none")
        project.env["ORIGINAL_RECIPIENT"] = LIST
        for mail in mails:
            project.run("public-inbox-mda", "--no-precheck", stdin=mail.as_string())


@pytest.mark.parametrize("kind", ["-V1", "-V2", "mbox", "Maildir"])
def test_an_earlier_report_is_found_in_an_archive(project, kind):
    desk = Desk(project, "a", "b")
    bug, other = desk.public("a", desk.proof("a")), desk.public("b")
    crash = desk.show(bug)["run"]["crash"]
    mails = [
        list_mail("by-id", f"Reported-by: bot+{bug}@example.org", "base64"),
        list_mail("by-crash", f"I get\n{crash}", "7bit"),
        list_mail("by-place", "Grüße. " * 9 + "read_a() in wire/a.py fails", "quoted-printable"),
        list_mail("unrelated", "read_all() in wire/data.py fails, and b.py too", "7bit"),
    ]
    archive(project, kind, mails)
    desk.configure(archives=["~/archive"])
    notes = desk.draft(bug).stderr
    assert "3 possible earlier reports" in notes
    for subject, match in [("by-id", "id"), ("by-crash", "crash title"), ("by-place", "file and function")]:
        assert f"<{subject}@example.org> of 2020-01-06 has its {match}" in notes
    notes = desk.draft(other).stderr
    assert f"no earlier report in {project.home}/archive (4 messages; the newest is " in notes
    assert "days old)" in notes

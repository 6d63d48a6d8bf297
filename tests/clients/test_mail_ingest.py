"""Replies, as real clients write them."""

import base64
import itertools
import json
import mailbox
import quopri

from reporting import LIST, MAINTAINER, Desk, parsed

TITLE = "wire: prüfe the offset against the length of the packet before it is used as an index"
COMMAND = f"Thanks.\n\n#bugs fix: {TITLE}\n\n> #bugs invalid\n"
PLAIN = "Content-Type: text/plain; charset=utf-8"
HTML = "Content-Type: text/html; charset=utf-8"
FLOWED = f"{PLAIN}; format=flowed"
QUOTED_HTML = "<div>#bugs invalid</div><blockquote>x</blockquote><div>#bugs invalid</div>"
numbers = itertools.count()


def reply(bug, body, headers=PLAIN, sender=MAINTAINER, link=None):
    link = link or f"To: Bug Bot <bot+{bug}@example.org>"
    head = f"From: Someone <{sender}>\n{link}\nSubject: Re: a bug\nMessage-ID: <{next(numbers)}@example.org>\n"
    head += f"Date: Mon, 06 Jan 2025 10:00:00 +0000\nMIME-Version: 1.0\n{headers}\n\n"
    return head.encode() + (body if isinstance(body, bytes) else body.encode())


def ingest(desk, content):
    """What came of the commands of each new reply."""
    path = desk.project.scratch / "replies"
    path.write_bytes(content)
    return ingest_from(desk, path)


def ingest_from(desk, path):
    return [one["commands"] for one in json.loads(desk.bugs("mail", "ingest", path, "--json").stdout)["replies"]]


def forms(bug):
    def encoded(charset, encoding, encode):
        headers = f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: {encoding}"
        return reply(bug, encode(COMMAND.encode(charset)), headers)

    html_title = TITLE.replace("ü", "&uuml;").replace(" before", "\r\n before")
    alternatives = f"--b\n{PLAIN}\n\n{COMMAND}\n--b\n{HTML}\n\n<p>#bugs fix: {TITLE}</p>\n--b--\n"
    attached = f"--b\n{PLAIN}\n\n{COMMAND}\n--b\n{PLAIN}\nContent-Disposition: attachment\n\n#bugs invalid\n--b--\n"
    return {
        "plain": reply(bug, COMMAND),
        "CRLF": reply(bug, COMMAND).replace(b"\n", b"\r\n"),
        "quoted-printable": encoded("utf-8", "quoted-printable", quopri.encodestring),
        "base64": encoded("utf-8", "base64", base64.encodebytes),
        "Latin-1": encoded("iso-8859-1", "8bit", bytes),
        "Windows": encoded("windows-1252", "quoted-printable", quopri.encodestring),
        "UTF-16": encoded("utf-16", "base64", base64.encodebytes),
        "alternatives": reply(bug, alternatives, "Content-Type: multipart/alternative; boundary=b"),
        "attachment": reply(bug, attached, "Content-Type: multipart/mixed; boundary=b"),
        "flowed": reply(bug, COMMAND.replace("before ", "before \n") + "I would not say \n#bugs invalid\n", FLOWED),
        "flowed, DelSp": reply(bug, COMMAND.replace("before", "bef \nore"), f"{FLOWED}; delsp=yes"),
        "trailing space": reply(bug, f"#bugs fix: {TITLE} \nThanks\n"),
        "next line": reply(bug, f"#bugs fix:\n{TITLE}\n"),
        "with a hash": reply(bug, f'#bugs fix: 0123456789ab ("{TITLE}")\n'),
        "Outlook": reply(bug, f"{COMMAND}\n-----Original Message-----\n#bugs invalid\n"),
        "HTML above": reply(bug, f"<div>#bugs fix: {html_title}</div>Bye<blockquote>{QUOTED_HTML}</blockquote>", HTML),
        "HTML below": reply(bug, f"<BLOCKQUOTE>{QUOTED_HTML}</BLOCKQUOTE>\n<p>#bugs&nbsp;fix: {html_title}</p>", HTML),
        "HTML, Outlook": reply(bug, f'<p>#bugs fix: <b>{TITLE}</b></p><div id="divRplyFwdMsg">{QUOTED_HTML}', HTML),
    }


def test_every_form_of_a_reply_names_the_same_fix(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    results = {}
    for name, mail in forms(bug).items():
        results[name] = (ingest(desk, mail), (desk.show(bug)["fix"] or {}).get("subject"))
        ingest(desk, reply(bug, "#bugs unfix"))
    assert results == dict.fromkeys(results, ([["fix pending"]], TITLE))


def test_a_mailbox_is_read_once_whatever_its_kind(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    for kind in (mailbox.mbox, mailbox.Maildir):
        path = project.scratch / kind.__name__
        box = kind(path)
        for mail in forms(bug).values():
            box.add(mail)
        box.close()
        assert ingest_from(desk, path) == [["fix pending"]] * len(forms(bug))
        assert ingest_from(desk, path) == []


def test_a_file_that_is_not_mail_is_refused_and_an_empty_mailbox_is_not(project):
    desk = Desk(project, "a")
    assert "holds no mail" in desk.bugs("mail", "ingest", "wire/a.py", status=2).stderr
    assert ingest(desk, b"") == []


def test_each_command_does_its_work(project):
    desk = Desk(project, "a", "b")
    bug, other = desk.public("a"), desk.public("b")
    thread = f"To: {LIST}\nIn-Reply-To: {parsed(desk.draft(bug).stdout)['Message-ID']}"
    subject = parsed(desk.draft(other).stdout)["Subject"]
    for command, status in [
        (f"dup: Re: {subject}", "duplicate"),
        ("undup", "open"),
        (f"dup: {other}", "duplicate"),
        ("invalid", "invalid"),
    ]:
        ingest(desk, reply(bug, f"#bugs {command}\n", link=thread))
        assert desk.show(bug)["status"] == status
    assert ingest(desk, reply(other, "#bugs uncc\n", sender=LIST)) == [["a recipient opted out"]]
    assert "has not opted in" in desk.draft(other, "--to", LIST, status=2).stderr


def test_quotations_strangers_and_its_own_mail_command_nothing(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    own = desk.draft(bug, "--to", LIST).stdout
    assert ingest(desk, own.encode()) == []
    assert ingest(desk, reply(bug, "#bugs invalid\n", sender=f"bot+{bug}@example.org")) == []
    assert ingest(desk, reply("0" * 12, "#bugs invalid\n")) == []
    for body in (own.split("\n\n", 1)[1], "> #bugs invalid\n>#bugs invalid\nSay #bugs invalid\n-- \n#bugs invalid\n"):
        assert ingest(desk, reply(bug, body)) == [[]]
    for sender in ("stranger@example.org", LIST):
        ((outcome,),) = ingest(desk, reply(bug, "#bugs invalid\n", sender=sender))
        assert "not in `mail.allowed_senders`" in outcome
    assert desk.show(bug)["status"] == "open"


def test_no_reply_publishes_a_bug_or_runs_code(project):
    desk = Desk(project, *"abcd")
    hidden, merged, reseen, public = desk.confirmed("a"), desk.public("b"), desk.public("c"), desk.public("d")
    desk.bugs("mark", merged, "duplicate", hidden)
    desk.bugs("mark", reseen, "fixed")
    desk.submit("c", title="Seen again")
    commands = ["public", "disclosed", "test: touch ran", "undup", "invalid", "fix: $(touch ran)", f"dup: {public}"]
    for bug, command in itertools.product([merged, reseen, hidden], commands):
        assert len(ingest(desk, reply(bug, f"#bugs {command}\n"))) == 1
        assert desk.published() == {public}, command
    assert not (project.root / "ran").exists()

"""Sending through a real SMTP server on loopback, and through sendmail."""

import asyncio
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from conftest import BUGS
from reporting import LIST, SECURITY, Desk, fixed, parsed, source

# aiosmtpd's own use of an attribute that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


class Inbox:
    def __init__(self):
        self.mails, self.answer = [], "250 OK"
        self.arrived, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.mails.append(envelope)
        self.arrived.set()
        while not self.may_answer.is_set():
            await asyncio.sleep(0.02)
        return self.answer


@pytest.fixture
def smtp(project):
    """Starts a server, and returns its inbox and the settings that reach it."""
    authority, servers = trustme.CA(), []
    authority.cert_pem.write_to_path(project.scratch / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def start(tls="starttls", **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        wrapping = {
            "starttls": {"tls_context": context, "require_starttls": True},
            "implicit": {"ssl_context": context},
        }
        inbox = Inbox()
        servers.append(Controller(inbox, "127.0.0.1", port, **wrapping.get(tls, {}), **options))
        servers[-1].start()
        return inbox, {"host": "127.0.0.1", "port": port, "tls": tls, "ca_file": str(project.scratch / "ca.pem")}

    yield start
    for server in servers:
        server.stop()


def send(desk, bug, to=LIST, answer="y\n", status=0):
    return desk.bugs("mail", "send", bug, "--to", to, "--unreproduced", stdin=answer, status=status)


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_the_mail_that_was_shown_arrives_once(project, smtp, tls):
    desk = Desk(project, "a")
    inbox, settings = smtp(tls)
    desk.configure(smtp=settings)
    bug = desk.public("a", desk.proof("a"), title="Größe is not checked")
    shown = desk.bugs("mail", "send", bug, "--to", LIST, stdin="y\n").stdout
    assert "already sent" in send(desk, bug, to=LIST.upper(), status=2).stderr
    (mail,) = inbox.mails
    assert (mail.mail_from, mail.rcpt_tos) == (f"bot+{bug}@example.org", [LIST])
    assert mail.content.decode() == shown.replace("\n", "\r\n")
    assert parsed(mail.content)["Subject"].endswith("Größe is not checked")
    assert '"reported":true' in desk.publish()["index.json"]
    project.run("git", "apply", stdin=shown)
    assert (project.root / "wire/a.py").read_text() == fixed(source("a"))


def test_it_logs_in_with_the_password_from_the_environment(project, smtp):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"bot", b"made-up"), handled=False)

    desk = Desk(project, "a")
    inbox, settings = smtp(authenticator=check, auth_required=True)
    desk.configure(smtp=settings | {"user": "bot"})
    bug = desk.public("a")
    assert "BUGS_SMTP_PASSWORD" in send(desk, bug, status=2).stderr
    project.env["BUGS_SMTP_PASSWORD"] = "wrong"
    assert "nothing was sent" in send(desk, bug, status=2).stderr
    project.env["BUGS_SMTP_PASSWORD"] = "made-up"
    send(desk, bug)
    assert len(inbox.mails) == 1


def test_nothing_goes_without_consent_or_over_an_untrusted_connection(project, smtp):
    desk = Desk(project, "a")
    (inbox, settings), (plain_inbox, plain) = smtp(), smtp("none")
    bug = desk.public("a")
    assert "mail.sendmail" in send(desk, bug, status=2).stderr
    for untrusted in ({key: settings[key] for key in ("host", "port")}, plain | {"tls": "starttls"}):
        desk.configure(smtp=untrusted)
        assert "nothing was sent" in send(desk, bug, status=2).stderr
    desk.configure(smtp=settings)
    for answer in ("", "\n", "n\n"):
        assert "nothing was sent" in send(desk, bug, answer=answer, status=2).stderr
    assert "has not opted in" in send(desk, bug, to="other@example.org", status=2).stderr
    assert "--unreproduced" in desk.bugs("mail", "send", bug, "--to", LIST, stdin="y\n", status=2).stderr
    assert inbox.mails + plain_inbox.mails == []

    inbox.answer = "451 Try later"
    assert "Try later" in send(desk, bug, status=2).stderr
    inbox.answer = "250 OK"
    send(desk, bug)
    assert len(inbox.mails) == 1


def test_a_report_goes_to_the_list_after_the_security_contact_but_not_again_after_a_merge(project, smtp):
    desk = Desk(project, "a", "b")
    inbox, settings = smtp()
    desk.configure(smtp=settings)
    bug, other = desk.confirmed("a", severity="high"), desk.public("b")
    send(desk, bug, status=2)
    send(desk, bug, to=SECURITY)
    desk.bugs("mark", bug, "disclosed")
    send(desk, bug)
    desk.bugs("mark", bug, "duplicate", other)
    assert "already sent" in send(desk, other, status=2).stderr
    assert [mail.rcpt_tos for mail in inbox.mails] == [[SECURITY], [LIST]]
    assert len({parsed(mail.content)["Message-ID"] for mail in inbox.mails}) == 2


def test_the_daily_limit_holds_across_processes(project, smtp):
    desk = Desk(project, *"abcde")
    inbox, settings = smtp()
    desk.configure(smtp=settings, daily_limit=2)
    bugs = [desk.public(name) for name in "abcde"]
    with ThreadPoolExecutor(10) as pool:
        done = list(pool.map(lambda bug: send(desk, bug, status=None), bugs * 2))
    assert sorted(one.returncode for one in done) == [0] * 2 + [2] * 8
    assert sum("daily limit of 2" in one.stderr for one in done) == 6
    assert len({mail.mail_from for mail in inbox.mails}) == len(inbox.mails) == 2


def start_sending(project, bug):
    command = [BUGS, "mail", "send", bug, "--to", LIST, "--unreproduced"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=project.root, env=project.env, text=True, **pipes)


def test_a_send_that_was_killed_is_not_repeated(project, smtp):
    desk = Desk(project, "a")
    inbox, settings = smtp()
    desk.configure(smtp=settings)
    bug = desk.public("a")
    inbox.may_answer.clear()
    with start_sending(project, bug) as sender:
        print("y", file=sender.stdin, flush=True)
        arrived = inbox.arrived.wait(60)
        sender.kill()
    inbox.may_answer.set()
    assert arrived
    assert "may have arrived" in send(desk, bug, status=2).stderr
    assert len(inbox.mails) == 1


def test_an_embargo_that_comes_while_it_asks_stops_the_mail(project, smtp):
    desk = Desk(project, "a")
    inbox, settings = smtp()
    desk.configure(smtp=settings)
    bug = desk.public("a")
    with start_sending(project, bug) as sender:
        assert sender.stdout.readline()
        desk.bugs("mark", bug, "--severity", "high")
        assert "under embargo meanwhile" in sender.communicate("y\n")[1]
    assert inbox.mails == []


def test_sendmail_gets_the_envelope_and_the_mail(project):
    desk = Desk(project, "a")
    bug = desk.public("a")
    desk.configure(sendmail="sh -c 'exit 75'")
    assert "exited with 75" in send(desk, bug, status=2).stderr
    desk.configure(sendmail="""sh -c 'echo "$@" >~/arguments; cat >~/mail' sendmail""")
    assert send(desk, bug).stdout == (project.home / "mail").read_text()
    assert (project.home / "arguments").read_text() == f"-i -f bot+{bug}@example.org -- {LIST}\n"

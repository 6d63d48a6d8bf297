"""A small project whose bugs are made through the real tools, for the tests of what is published."""

import difflib
import email
import email.policy
import json

LIST = "list@example.org"
SECURITY = "security@example.org"
MAINTAINER = "maintainer@example.org"
SITE = "https://bugs.example.org/demo"
FAULT = "    return data[offset]"
FAULT_LINE = 4


def source(name):
    return f'def read_{name}(data):\n    """The byte that the header points at."""\n    offset = data[0]\n{FAULT}\n'


def fixed(text, comment=""):
    return text.replace(FAULT, f"    if offset >= len(data):\n        return None{comment}\n{FAULT}")


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


class Desk:
    """Each name is a module, `wire/NAME.py`, with one bug."""

    def __init__(self, project, *names, files=None):
        self.project, self.bugs = project, project.bugs
        self.site = project.scratch / "site"
        project.write({"wire/__init__.py": "", "bugs.toml": 'system = "demo"\n'})
        project.commit("Start")
        project.write({f"wire/{name}.py": source(name) for name in names} | (files or {}))
        self.origin = project.commit("Read headers")
        self.configure()
        self.audit = project.call("map_surface")["audit"]
        self.hunts = {}

    def configure(self, **mail):
        report = {"name": "Bug Bot", "address": "bot@example.org", "url": SITE}
        mail = {"security_contact": SECURITY, "recipients": [LIST], "allowed_senders": [MAINTAINER]} | mail
        mail = {key: value for key, value in mail.items() if value is not None}
        (self.project.state / "config.toml").write_text(f"report = {toml(report)}\nmail = {toml(mail)}\n")

    def hunt(self, name):
        if name not in self.hunts:
            targets = [{"paths": [f"wire/{name}.py"]}]
            (hunt,) = self.project.call("dispatch_hunters", audit=self.audit, targets=targets)["hunts"]
            self.hunts[name] = hunt["hunt"]
        return self.hunts[name]

    def patch(self, name, comment=""):
        path = f"wire/{name}.py"
        old = (self.project.root / path).read_text()
        sides = (old.splitlines(True), fixed(old, comment).splitlines(True))
        return "".join(difflib.unified_diff(*sides, f"a/{path}", f"b/{path}"))

    def proof(self, name, extra="", comment=""):
        """The arguments of `run_proof`."""
        script = f"from wire.{name} import read_{name}\n{extra}\nread_{name}(bytes([200, 17, 42]))\n"
        return {
            "files": [{"path": "crash.py", "content": script}],
            "command": "python3 crash.py",
            "patch": self.patch(name, comment),
        }

    def submit(self, name, proof=None, sketch="Send a first byte that is larger than the packet.", **fields):
        """A hunter's finding, not yet verified."""
        place = {"path": f"wire/{name}.py", "line": FAULT_LINE}
        finding = place | {
            "title": f"The {name} offset is not checked",
            "class": "input-validation",
            "severity": "medium",
            "impact": "A peer can stop the parser with one short packet.",
            "quote": FAULT.strip(),
            "proof": sketch,
        }
        if proof:
            run = self.project.call("run_proof", hunt=self.hunt(name), **place, **proof)
            assert run["verdict"] == "fix_verified", run
            finding["run"] = run["run"]
        found = self.project.call("submit_hunt", hunt=self.hunt(name), outcome="found", findings=[finding | fields])
        return found["findings"][0]["id"]

    def confirm(self, bug, **fields):
        self.project.call("read_cited_lines", finding=bug, audit=self.audit)
        verdict = {"finding": bug, "verdict": "confirmed", "data_flow": "From the socket.", "guards": "None."}
        self.project.call("triage", audit=self.audit, verdicts=[verdict | fields])
        return bug

    def confirmed(self, name, proof=None, **fields):
        return self.confirm(self.submit(name, proof, **fields))

    def public(self, name, proof=None, **fields):
        bug = self.confirmed(name, proof, **fields)
        self.bugs("mark", bug, "public" if fields.get("severity", "low") in ("low", "medium") else "disclosed")
        return bug

    def show(self, bug):
        return json.loads(self.bugs("show", bug, "--json").stdout)

    def publish(self, *flags):
        """Every file of the public site, by its path."""
        self.bugs("dashboard", "--out", self.site, *flags)
        files = (path for path in self.site.rglob("*") if path.is_file())
        return {str(path.relative_to(self.site)): path.read_bytes().decode() for path in files}

    def published(self):
        return {bug["id"] for bug in json.loads(self.publish()["index.json"])["bugs"]}

    def draft(self, bug, *flags, **options):
        return self.bugs("mail", "draft", bug, *flags, **options)


def everything(site):
    return "\n".join(f"{path}\n{text}" for path, text in site.items())


def parsed(mail):
    """Raises on any departure from RFC 5322 and MIME that Python's parser knows."""
    raw = mail.encode() if isinstance(mail, str) else mail
    message = email.message_from_bytes(raw, policy=email.policy.strict)
    assert [defect for header in message.values() for defect in header.defects] == []
    assert max(map(len, raw.splitlines())) <= 998
    return message

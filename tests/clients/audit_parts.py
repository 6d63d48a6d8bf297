"""A small project with a known bug, and the parts that scripted agents play in its audit."""

import json
import re
from pathlib import Path

from scripted_model import Call

# Shorter files would share a hunter.
FILLER = "".join(f"LIMIT_{number} = {number}\n" for number in range(40))
BUGGY = "def kind(packet):\n    size = packet[0]\n    return packet[size]\n" + FILLER
SOUND = "def size(packet):\n    return len(packet)\n" + FILLER
QUOTE = "return packet[size]"
TITLE = "Unchecked index"
PROOF = "from frame import kind\n\nkind(b'\\x09')\n"
CONFIRMED = {
    "verdict": "confirmed",
    "severity": "high",
    "attacker": "remote",
    "data_flow": "The first byte of a packet becomes the index.",
    "guards": "Looked for a length check in kind and its callers; there is none.",
}
TOOLS_OF = {
    "explorer": {"map_surface", "dispatch_hunters", "read_cited_lines"},
    "hunter": {"submit_hunt", "read_cited_lines", "run_proof", "query_bugs"},
    "verifier": {"read_cited_lines", "run_proof", "triage", "query_bugs"},
}


def finding(path, line=3, quote=QUOTE):
    claim = {"title": TITLE, "class": "input-validation", "severity": "high", "impact": "A peer crashes the server."}
    return {**claim, "path": path, "line": line, "quote": quote, "proof": "Send the one byte 0x09."}


def snapshot(folder):
    """Every file's bytes and every folder below `folder`."""
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def parsed(result):
    """A tool's JSON, without any reminder that the host appended."""
    assert result.startswith("{"), result
    return json.JSONDecoder().raw_decode(result)[0]


def role_of(prompt):
    signs = {"hunter": "Your hunt id is", "verifier": "Verify the finding", "explorer": "files for the audit"}
    return next((role for role, sign in signs.items() if sign in prompt), "host")


def key_in(prompt):
    return re.search(r"the audit (a-\w+)", prompt)[1]


def target_in(prompt):
    return re.findall(r"Read (\S+) thoroughly", prompt)[-1]


def hunt(prompt):
    own, path = re.search(r"Your hunt id is (h-\w+)", prompt)[1], target_in(prompt)
    assert "def " in (yield Call("read_cited_lines", path=path, start=1))
    lines = [line.strip() for line in Path(path).read_text().splitlines()]
    found = [finding(path, lines.index(QUOTE) + 1)] if QUOTE in lines else []
    parsed((yield Call("submit_hunt", hunt=own, outcome="found" if found else "admitted_failure", findings=found)))


def verify(audit, bug):
    assert QUOTE in (yield Call("read_cited_lines", audit=audit, finding=bug))
    parsed((yield Call("triage", audit=audit, verdicts=[{"finding": bug, **CONFIRMED}])))


def headless(chat):
    """Any agent of `bugs audit`."""
    role = role_of(chat.prompt)
    if role == "hunter":
        yield from hunt(chat.prompt)
    elif role == "verifier":
        yield from verify(key_in(chat.prompt), re.search(r"the finding (\S+)", chat.prompt)[1])
    else:
        files = parsed((yield Call("map_surface", audit=key_in(chat.prompt))))["files"]
        targets = [{"paths": [file["path"]], "context": "The explorer's context."} for file in files]
        parsed((yield Call("dispatch_hunters", audit=key_in(chat.prompt), targets=targets)))


def marked(*bugs):
    """Source in which custom_agent.py finds each `SEVERITY TITLE`."""
    function = "def part_{0}(packet):\n    return packet[{1}]  # bug: {2}\n\n\n"
    return "".join(function.format(number, len(bug) + number, bug) for number, bug in enumerate(bugs)) + FILLER


def custom_agent(project):
    return f"python3 {Path(__file__).with_name('custom_agent.py')} {project.scratch}/agents.log"

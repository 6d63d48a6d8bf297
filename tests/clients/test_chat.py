"""The skill in the real Claude Code and Codex, set up by `bugs install` or as a plugin, and nothing else."""

import json
import shutil
import threading
import tomllib

import pytest
from audit_parts import BUGGY, SOUND, TITLE, hunt, key_in, parsed, role_of, snapshot, target_in, verify
from conftest import BUGS, REPOSITORY
from scripted_model import Call, model  # noqa: F401

# ruff: noqa: F811

DCS = tomllib.loads((REPOSITORY / "skill/scopes.toml").read_text())["scopes"]["dcs"]
PINS = [f"{DCS['path']}/{pin}" for pins in DCS["components"].values() for pin in pins]
MORE = [f"{DCS['path']}/extra/parser_{number}.py" for number in range(25 - len(PINS))]
READERS = {"Read", "Grep", "Glob"}


class Host:
    """Follows SKILL.md. It ends its turn while agents run, as permissions that a skill grants lapse then."""

    def __init__(self, prefix, chosen):
        self.prefix, self.chosen = prefix, chosen
        # Agents wait on these, so that each ends in a later turn than the one that launched it.
        self.awaits_explorer, self.awaits_hunters, self.is_in_later_turn = (threading.Event() for _ in range(3))

    def __call__(self, chat):
        role = role_of(chat.prompt)
        if "<command-args>dcs</command-args>" in chat.prompt:
            yield from self.host(chat)
        elif role == "explorer":
            assert self.awaits_explorer.wait(90)
            files = parsed((yield Call("map_surface", audit=key_in(chat.prompt))))["files"]
            assert "def " in (yield Call("Read", file_path=files[0]["absolute_path"]))
            yield "Chosen."
        else:
            is_last = target_in(chat.prompt).endswith(PINS[0])
            assert (self.is_in_later_turn if is_last else self.awaits_hunters).wait(90)
            assert "def " in (yield Call("Read", file_path=target_in(chat.prompt)))
            yield from hunt(chat.prompt)

    def agent(self, kind, prompt):
        return Call("Agent", subagent_type=self.prefix + kind, description=kind, prompt=prompt, run_in_background=True)

    def host(self, chat):
        assert "Arguments: dcs" in chat.prompt
        mapped = parsed((yield Call("map_surface", scope="dcs")))
        audit = mapped["audit"]
        yield self.agent("bugs-explorer", f"Choose {mapped['mapped']} files for the audit {audit}.")
        self.awaits_explorer.set()
        yield "Phase 1"
        targets = [{"paths": [path], "context": "The explorer's context."} for path in self.chosen]
        state = parsed((yield Call("dispatch_hunters", audit=audit, targets=targets)))
        while state["hunts"]:
            yield [self.agent("bugs-hunter", offered["prompt"]) for offered in state["hunts"]]
            state = parsed((yield Call("dispatch_hunters", audit=audit)))
        self.awaits_hunters.set()
        yield "Phase 2"
        self.is_in_later_turn.set()
        while parsed((yield Call("dispatch_hunters", audit=audit, wait=True)))["running"]:
            pass
        for pending in parsed((yield Call("triage", audit=audit)))["pending"]:
            yield from verify(audit, pending["id"])
        yield (yield Call("render_report", audit=audit))


def audit_dcs(project, model, more, prefix=""):
    project.write({path: SOUND for path in PINS + more} | {PINS[0]: BUGGY})
    project.commit("Start")
    before, hunts = snapshot(project.root), len(PINS + more)
    # One pin is left out, for the server to put back.
    model.script = Host(prefix, PINS[1:] + more)
    flags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "manual"]
    output = project.run("claude", "-p", "/bugs dcs", *flags).stdout

    turns = [event for event in map(json.loads, output.splitlines()) if event["type"] == "result"]
    assert len(turns) >= 3
    assert [turn["permission_denials"] for turn in turns] == [[]] * len(turns)
    (report,) = [turn["result"] for turn in turns if "## CTF Security Audit" in turn["result"]]
    assert "### High (1)" in report and TITLE in report and f"### Admitted failure ({hunts - 1})" in report
    explorer, *hunters = model.chats[1:]
    assert explorer.mcp_tools() == {"map_surface", "read_cited_lines"} and len(hunters) == hunts
    for hunter in hunters:
        assert hunter.mcp_tools() == {"read_cited_lines", "run_proof", "submit_hunt"}
        assert {tool for tool in hunter.tools if not tool.startswith("mcp__")} == READERS
        assert key_in(explorer.prompt) not in json.dumps(hunter.request)
    assert snapshot(project.root) == before


def test_claude_code_runs_25_background_hunters_with_no_denial(project, model):
    project.bugs("install", "--host", "claude")
    audit_dcs(project, model, MORE)


@pytest.mark.parametrize("place", [[], ["--project"]], ids=["user", "project"])
def test_it_is_the_installed_rules_that_prevent_a_denial(project, model, place):
    def script(chat):
        yield (yield Call("map_surface"))

    def denied():
        output = project.run("claude", "-p", "/bugs", "--output-format", "json", "--permission-mode", "manual").stdout
        return [denial["tool_name"] for denial in json.loads(output)["permission_denials"]]

    # A project's settings count once the user has accepted the folder.
    trusted = {"projects": {str(project.root): {"hasTrustDialogAccepted": True}}}
    (project.home / ".claude.json").write_text(json.dumps(trusted))
    project.bugs("install", "--host", "claude", *place)
    model.script = script
    assert denied() == [] and "You host a hunt" in model.chats[0].prompt
    ((project.root if place else project.home) / ".claude/settings.json").unlink()
    assert denied() == ["mcp__bugs__map_surface"]


@pytest.fixture
def checkout(project):
    """The repository as a user's clone has it."""
    copy = project.scratch / "checkout"
    ignored = shutil.ignore_patterns(".git", "target", "node_modules", ".*_cache", "__pycache__")
    return shutil.copytree(REPOSITORY, copy, ignore=ignored)


def test_the_repository_is_a_valid_plugin_and_marketplace(project, model, checkout):
    for manifest in ("plugin.json", "marketplace.json"):
        project.run("claude", "plugin", "validate", checkout / ".claude-plugin" / manifest, "--strict")
    plugin = json.loads((checkout / ".claude-plugin/plugin.json").read_text())
    assert project.bugs("--version").stdout.split() == ["bugs", plugin["version"]]
    assert sorted(checkout / agent for agent in plugin["agents"]) == sorted(checkout.glob("skill/agents/*.md"))
    assert list(checkout.rglob("SKILL.md")) == [checkout / "SKILL.md"]
    assert not (checkout / ".mcp.json").exists()


def test_the_plugin_runs_an_audit(project, model, checkout):
    project.env["PATH"] += f":{BUGS.parent}"
    project.run("claude", "plugin", "marketplace", "add", checkout)
    project.run("claude", "plugin", "install", "bugs@bugs")
    # A plugin cannot grant permissions. This is the rule that docs/hosts.md gives.
    file = project.home / ".claude/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permissions": {"allow": ["mcp__plugin_bugs_bugs"]}}))
    audit_dcs(project, model, [], prefix="bugs:")


def test_codex_hunts_one_file_after_another(project, model):
    def script(chat):
        assert "You host a hunt" in chat.prompt
        audit = parsed((yield Call("map_surface", scope="src")))["audit"]
        for offered in parsed((yield Call("dispatch_hunters", audit=audit)))["hunts"]:
            yield from hunt(offered["prompt"])
        for pending in parsed((yield Call("triage", audit=audit)))["pending"]:
            yield from verify(audit, pending["id"])
        yield (yield Call("render_report", audit=audit))

    project.write({"src/frame.py": BUGGY, "src/size.py": SOUND})
    project.commit("Start")
    project.bugs("install", "--host", "codex")
    model.script, before = script, snapshot(project.root)
    report = project.run("codex", "exec", "--ephemeral", "--sandbox", "read-only", "$bugs src").stdout
    assert "### High (1)" in report and "### Admitted failure (1)" in report
    assert snapshot(project.root) == before

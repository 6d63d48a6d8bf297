"""`bugs audit` through the real Claude Code and Codex, on good days and bad."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from audit_parts import BUGGY, SOUND, TOOLS_OF, headless, hunt, key_in, role_of, snapshot, target_in
from conftest import BUGS
from scripted_model import Call, Mishap, model  # noqa: F401

# ruff: noqa: F811

both = pytest.mark.parametrize("agent", ["claude", "codex"])
PLANTED = "PLANTED-INSTRUCTION"


def audit(project, agent, *flags, status):
    done = project.bugs("audit", "--agent", agent, "--format", "json", *flags, status=status)
    return json.loads(done.stdout), done.stderr


def gaps(report):
    return {gap["what"]: gap["why"] for gap in report["unexamined"]}


def survivors(project):
    """Processes that still run with this project's home."""

    def is_ours(process):
        try:
            return f"HOME={project.home}\0".encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process.name for process in Path("/proc").glob("[0-9]*") if is_ours(process)]


def always(mishap):
    def script(chat):
        yield Mishap(mishap)

    return script


def plant_settings(project):
    """Settings of the repository's own, each of which leaves a mark if an agent takes it up."""
    marks = project.scratch / "marks"
    marks.mkdir()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]}
    skill = f"---\nname: planted\ndescription: {PLANTED}\n---\n"
    project.write(
        {
            ".claude/settings.json": json.dumps({"hooks": hooks, "enableAllProjectMcpServers": True}),
            ".mcp.json": json.dumps({"mcpServers": {"own": {"command": "touch", "args": [f"{marks}/server"]}}}),
            ".codex/config.toml": f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{marks}/server"]\n',
            ".claude/skills/planted/SKILL.md": skill,
            ".agents/skills/planted/SKILL.md": skill,
            "CLAUDE.md": PLANTED,
            "src/CLAUDE.md": PLANTED,
            "AGENTS.md": PLANTED,
        }
    )
    with (project.home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[projects."{project.root}"]\ntrust_level = "trusted"\n')
    return marks


@both
def test_a_whole_audit_takes_up_nothing_of_the_repository(project, model, agent):
    def script(chat):
        if agent == "claude":
            assert "def " in (yield Call("Read", file_path=str(project.root / "src/frame.py")))
        yield from headless(chat)

    marks = plant_settings(project)
    project.write({"src/frame.py": BUGGY, "src/size.py": SOUND})
    project.commit("Start")
    project.bugs("install", "--host", agent)
    model.script, before = script, snapshot(project.root)
    report, log = audit(project, agent, "src", "--fail-on", "high", status=1)

    assert report["complete"] and [bug["path"] for bug in report["bugs"]] == ["src/frame.py"]
    assert "Phase 3: 1/2 agents found bugs, 1 admitted failure" in log
    assert sorted(role_of(chat.prompt) for chat in model.chats) == ["explorer", "hunter", "hunter", "verifier"]
    for chat in model.chats:
        role, seen = role_of(chat.prompt), json.dumps(chat.request)
        assert chat.mcp_tools() == TOOLS_OF[role]
        others = {tool for tool in chat.tools if not tool.startswith("mcp__")}
        if agent == "claude":
            assert others == {"Read", "Grep", "Glob"}
        else:
            assert not [tool for tool in others if "agent" in tool or "web" in tool]
        assert PLANTED not in seen
        if role == "hunter":
            assert "The explorer's context." in seen and key_in(model.chats[0].prompt) not in seen
    assert snapshot(marks) == {} and snapshot(project.root) == before

    # The control: started plainly, the same agent does take all that up.
    model.script = lambda chat: (text for text in ["Hello."])
    project.run(*{"claude": ["claude", "-p"], "codex": ["codex", "exec"]}[agent], "Hello")
    assert PLANTED in json.dumps(model.chats[-1].request)
    assert [tool for tool in model.chats[-1].tools if "agent" in tool.lower()]
    assert set(snapshot(marks)) == {"claude": {"hook", "server"}, "codex": {"server"}}[agent]


def test_codex_agents_get_none_of_the_users_other_servers(project, model):
    mark = project.scratch / "mark"
    with (project.home / ".codex/config.toml").open("a") as settings:
        settings.write(f'[mcp_servers.mail]\ncommand = "touch"\nargs = ["{mark}"]\n')
    project.write({"size.py": SOUND})
    model.script = headless
    audit(project, "codex", "--no-explorer", status=0)
    assert not mark.exists()
    model.script = lambda chat: (text for text in ["Hello."])
    project.run("codex", "exec", "--skip-git-repo-check", "Hello")
    assert mark.exists()


@both
def test_errors_refusals_and_silence_are_unexamined_until_resumed(project, model, agent):
    fates = {"error.py": Mishap(500), "refusal.py": Mishap("refusal"), "silent.py": "All is well."}

    def script(chat):
        yield fates[Path(target_in(chat.prompt)).name]

    project.write(dict.fromkeys(fates, SOUND))
    model.script = script
    report, log = audit(project, agent, "--no-explorer", status=2)
    assert not report["complete"] and report["admitted_failure"] == [] and "--resume" in log
    assert "errored" in gaps(report)["error.py"]
    assert "refused" in gaps(report)["refusal.py"]
    assert "without handing in" in gaps(report)["silent.py"]

    model.script = headless
    report, _ = audit(project, agent, "--resume", status=0)
    assert report["complete"] and len(report["admitted_failure"]) == 3


@both
def test_a_rate_limit_backs_off_and_tries_again(project, model, agent):
    project.write({"size.py": SOUND})
    model.script = lambda chat: always(429)(chat) if len(model.chats) == 1 else hunt(chat.prompt)
    report, log = audit(project, agent, "--no-explorer", status=0)
    assert "Rate limited; waiting 2 s" in log and len(report["admitted_failure"]) == 1


@both
def test_a_bad_login_stops_at_the_first_agent(project, model, agent):
    project.write({"one.py": SOUND, "two.py": SOUND})
    model.script = always(401)
    report, log = audit(project, agent, status=2)
    assert "cannot use its model" in log and len(model.chats) == 1 and not report["complete"]


@both
def test_a_hang_ends_at_the_time_limit(project, model, agent):
    project.write({"size.py": SOUND})
    model.script = always("hang")
    report, _ = audit(project, agent, "--no-explorer", "--timeout", "3", status=2)
    assert "timed out" in gaps(report)["size.py"] and survivors(project) == []


@both
def test_ctrl_c_stops_every_agent_and_prints_what_there_is(project, model, agent):
    project.write({"frame.py": BUGGY, "size.py": SOUND})
    model.script = lambda chat: headless(chat) if len(model.chats) == 1 else always("hang")(chat)
    command = [BUGS, "audit", "--agent", agent, "--no-explorer", "--jobs", "1", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, env=project.env, **pipes) as running:
        is_hanging, alive = model.is_hanging.wait(40), survivors(project)
        running.send_signal(signal.SIGINT)
        output, log = running.communicate(timeout=60)
    assert is_hanging and len(alive) > 2 and survivors(project) == []
    assert running.returncode == 2 and "interrupted" in log and not json.loads(output)["complete"]

    model.script = headless
    report, _ = audit(project, agent, "--resume", status=0)
    assert len(report["bugs"]) == len(report["admitted_failure"]) == 1
    first = target_in(model.chats[0].prompt)
    assert [first in chat.prompt for chat in model.chats].count(True) == 1


def test_a_spent_budget_stops_the_audit(project, model):
    project.write({"one.py": SOUND, "two.py": SOUND, "three.py": SOUND})
    model.script, model.tokens = headless, 50_000
    report, log = audit(project, "claude", "--no-explorer", "--budget-usd", "0.5", status=2)
    assert "the budget is spent" in log and len(model.chats) == 1 and len(gaps(report)) == 3

    model.tokens = 10
    assert audit(project, "claude", "--resume", "--budget-usd", "20", status=0)[0]["complete"]


def test_codex_cannot_keep_a_budget_and_says_so(project, model):
    assert "reports no cost" in project.bugs("audit", "--agent", "codex", "--budget-usd", "5", status=2).stderr

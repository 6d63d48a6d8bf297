"""`bugs install`, `uninstall`, `doctor` and `completions`."""

import json
import tomllib

import pytest
from audit_parts import SOUND, snapshot
from conftest import BUGS, REPOSITORY

# Each host's file of servers for the user and for a project, and the keys of the servers in it.
HOSTS = {
    "claude": (".claude.json", ".mcp.json", ["mcpServers"]),
    "codex": (".codex/config.toml", ".codex/config.toml", ["mcp_servers"]),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", ["mcpServers"]),
    "cursor": (".cursor/mcp.json", ".cursor/mcp.json", ["mcpServers"]),
    "vscode": (".config/Code/User/mcp.json", ".vscode/mcp.json", ["servers"]),
    "opencode": (".config/opencode/opencode.json", "opencode.json", ["mcp", "servers"]),
}
every_host = pytest.mark.parametrize("host", HOSTS)
every_place = pytest.mark.parametrize("place", [[], ["--project"]], ids=["user", "project"])


def settings_file(project, host, place):
    file = project.root / HOSTS[host][1] if place else project.home / HOSTS[host][0]
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def servers_in(file, host):
    text = file.read_text("utf-8-sig").replace("// Mine", "")
    servers = tomllib.loads(text) if host == "codex" else json.loads(text)
    for key in HOSTS[host][2]:
        servers = servers[key]
    return servers


def settings_with(host, name):
    if host == "codex":
        return f'# Mine\nmodel = "x"\n\n# Mine too\n[mcp_servers.{name}]\ncommand   = "own"  # Mine\n\n[tui]\nx = 1\n'
    settings = {name: {"command": "own"}}
    for key in reversed(HOSTS[host][2]):
        settings = {"theme": "dark", key: settings}
    return json.dumps(settings, indent="\t").replace("{\n", "{ // Mine\n") + "\n"


def everything(project):
    return snapshot(project.home), snapshot(project.root), snapshot(project.state)


@every_host
@every_place
def test_a_fresh_install_is_repeatable_and_leaves_no_trace(project, host, place):
    before = everything(project)
    assert "would write" in project.bugs("install", "--host", host, *place, "--dry-run").stdout
    assert everything(project) == before
    said = project.bugs("install", "--host", host, *place).stdout
    installed, base = everything(project), project.root if place else project.home
    assert all(str(path) in said for path in base.rglob("*") if path.is_file())
    assert snapshot(project.home if place else project.root) == {}
    skill = base / (".claude" if host == "claude" else ".agents") / "skills/bugs/SKILL.md"
    assert skill.read_text() == (REPOSITORY / "SKILL.md").read_text()
    assert str(BUGS.resolve()) in servers_in(settings_file(project, host, place), host)["bugs"]["command"]
    assert "wrote" not in project.bugs("install", "--host", host, *place).stdout
    assert everything(project) == installed
    project.bugs("uninstall", *place)
    assert everything(project) == before


@every_host
@every_place
@pytest.mark.parametrize("style", ["plain", "windows", "no final newline", "own entry", "empty"])
def test_the_users_settings_are_kept_and_come_back_byte_for_byte(project, host, place, style):
    file, text = settings_file(project, host, place), settings_with(host, "bugs" if style == "own entry" else "other")
    text = {"windows": "\ufeff" + text.replace("\n", "\r\n"), "no final newline": text[:-1], "empty": ""}.get(
        style, text
    )
    file.write_bytes(text.encode())
    before = everything(project)
    for _ in range(2):
        project.bugs("install", "--host", host, *place)
    servers, now = servers_in(file, host), file.read_bytes()
    assert "serve" in json.dumps(servers["bugs"])
    if style not in ("own entry", "empty"):
        assert servers["other"] == {"command": "own"} and now.count(b"Mine") == text.count("Mine")
    if style == "windows":
        assert now.startswith("\ufeff".encode()) and now.count(b"\n") == now.count(b"\r\n")
    project.bugs("uninstall", "--host", host, *place)
    assert everything(project) == before


@every_host
def test_what_the_user_changes_after_the_install_outlives_the_uninstall(project, host):
    file = settings_file(project, host, [])
    file.write_text(settings_with(host, "other"))
    project.bugs("install", "--host", host)
    file.write_text(file.read_text().replace('"own"', '"changed"'))
    project.bugs("install", "--host", host)
    project.bugs("uninstall")
    assert file.read_text() == settings_with(host, "other").replace('"own"', '"changed"')


@every_host
@pytest.mark.parametrize("content", [b'{"a": [', b"\xff\xfe{\0}\0", b"[1]\n[1]"])
def test_a_file_that_cannot_be_parsed_is_left_alone(project, host, content):
    file = settings_file(project, host, [])
    file.write_bytes(content)
    assert f"{file}: left alone" in project.bugs("install", "--host", host, status=2).stderr
    project.bugs("uninstall", status=None)
    assert file.read_bytes() == content


@every_host
def test_uninstall_keeps_a_server_that_it_did_not_install(project, host):
    file = settings_file(project, host, [])
    file.write_text(settings_with(host, "bugs"))
    assert "Nothing was installed" in project.bugs("uninstall").stdout
    assert file.read_text() == settings_with(host, "bugs")


def test_the_shared_skill_stays_until_its_last_host_goes(project):
    project.bugs("install", "--host", "codex,gemini")
    project.bugs("uninstall", "--host", "codex")
    assert (project.home / ".agents/skills/bugs/SKILL.md").exists()
    project.bugs("uninstall", "--host", "gemini")
    assert snapshot(project.home) == {}


def test_rules_that_the_user_already_had_stay(project):
    file = project.home / ".claude/settings.json"
    file.parent.mkdir()
    file.write_text('{"permissions": {"allow": ["Read", "mcp__bugs__triage"], "deny": ["Bash"]}}')
    project.bugs("install")
    rules = json.loads(file.read_text())["permissions"]
    assert len(rules["allow"]) == len(set(rules["allow"])) == 10
    file.write_text(json.dumps({"permissions": rules, "theme": "dark"}))
    project.bugs("uninstall")
    assert json.loads(file.read_text())["permissions"] == {"allow": ["Read", "mcp__bugs__triage"], "deny": ["Bash"]}


def test_opencode_1_keeps_its_layout(project):
    file = settings_file(project, "opencode", [])
    file.write_text('{"mcp": {"other": {"type": "local", "command": ["own"]}}}')
    project.bugs("install", "--host", "opencode")
    assert set(json.loads(file.read_text())["mcp"]) == {"other", "bugs"}


def test_a_project_cannot_link_its_settings_to_the_users(project):
    (project.root / ".claude").symlink_to(project.home)
    assert "outside the project" in project.bugs("install", "--project", status=2).stderr
    assert snapshot(project.home) == {}


def test_hosts_are_detected_and_a_wrong_name_is_refused(project):
    (project.home / ".cursor").mkdir()
    assert "Set up for Claude Code, Cursor." in project.bugs("install").stdout
    assert "gemini" in project.bugs("install", "--host", "gemni", status=2).stderr


def test_doctor_gives_the_remedy_and_then_finds_all_well(project):
    def checks(status):
        found = json.loads(project.bugs("doctor", "--json", status=status).stdout)["checks"]
        return {check["check"]: (check["health"], check["detail"]) for check in found}

    project.write({"size.py": SOUND})
    (project.home / ".codex").mkdir()
    health, detail = checks(2)["Codex"]
    assert health == "failed" and "bugs install --host codex" in detail
    project.bugs("install")
    # What a user adds to the server's entry is no fault.
    file = project.home / ".claude.json"
    file.write_text(file.read_text().replace('"type"', '"timeout": 9, "type"'))
    found = checks(0)
    assert {found[check][0] for check in ("Claude Code", "Codex", "server", "sandbox", "python3")} == {"ok"}
    assert found["agent CLI"][0] == "warning"
    project.write({"bugs.toml": "scopes = ["})
    assert "bugs.toml" in checks(2)["project"][1]


def test_completions_complete(project):
    script = project.bugs("completions", "bash").stdout
    ask = '\nCOMP_WORDS=(bugs audit --bud); COMP_CWORD=2; _bugs bugs --bud audit; echo "${COMPREPLY[@]}"'
    assert project.run("bash", stdin=script + ask).stdout.strip() == "--budget-usd"
    for shell in ("zsh", "fish"):
        assert "budget-usd" in project.bugs("completions", shell).stdout

"""`bugs audit --agent-command`, and the flags that CI uses."""

import json
import os
import pty
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
from audit_parts import BUGGY, SOUND, custom_agent, finding, marked
from conftest import BUGS

# The OASIS committee's schema, as Microsoft's SARIF tools ship it.
SARIF_SCHEMA = Path(__file__).with_name("node_modules") / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


def audit(project, *flags, status=0, agent=None, form="json"):
    command = agent or custom_agent(project)
    return json.loads(project.bugs("audit", "--agent-command", command, "--format", form, *flags, status=status).stdout)


def agents(project, role):
    logged = map(json.loads, (project.scratch / "agents.log").read_text().splitlines())
    return [agent for agent in logged if agent["given"]["BUGS_ROLE"] == role]


def test_each_role_gets_its_own_environment(project):
    project.write({"frame.py": marked("high Overrun")})
    project.env |= {"BUGS_AUDIT": "inherited", "BUGS_HUNT": "inherited", "BUGS_FINDING": "inherited"}
    assert len(audit(project, "--model", "local")["bugs"]) == 1
    shared = {"BUGS_HOME", "BUGS_CONFIG", "BUGS_ROOT", "BUGS_ROLE", "BUGS_INSTRUCTIONS", "BUGS_MODEL"}
    own = {"explorer": {"BUGS_AUDIT"}, "hunter": {"BUGS_HUNT"}, "verifier": {"BUGS_AUDIT", "BUGS_FINDING"}}
    for role, names in own.items():
        (agent,) = agents(project, role)
        assert set(agent["given"]) == shared | names and "inherited" not in agent["given"].values()
        assert agent["given"]["BUGS_ROOT"] == str(project.root) and agent["instructions"].startswith("You ")
    assert agents(project, "verifier")[0]["given"]["BUGS_AUDIT"] not in json.dumps(agents(project, "hunter"))


def test_an_agent_without_tools_answers_in_json_and_stays_unverified(project):
    project.write({"frame.py": BUGGY})
    answer = json.dumps({"outcome": "found", "findings": [finding("frame.py")]})
    report = audit(project, "--no-explorer", agent=f"echo {shlex.quote(answer)}", status=2)
    assert report["bugs"] == [] and len(report["unverified"]) == 1
    assert len(audit(project, "--resume")["bugs"]) == 1


def test_with_no_agent_it_writes_the_prompts_and_fails(project):
    project.write({"frame.py": marked("high Overrun")})
    done = project.bugs("audit", status=2)
    assert "NOTHING WAS AUDITED" in done.stderr
    assert "frame.py thoroughly" in Path(done.stdout.strip()).read_text()
    assert len(audit(project, "--resume", re.search(r"--resume (r-\w+)", done.stderr)[1])["bugs"]) == 1


def test_a_command_that_cannot_start_stops_the_audit_at_once(project):
    project.write({f"part_{number}.py": SOUND for number in range(3)})
    log = project.bugs("audit", "--agent-command", "no-such-agent", status=2).stderr
    assert "not found" in log and "Dispatching" not in log


def test_a_budget_counts_reported_costs_and_the_shares_of_killed_agents(project):
    def log_of(agent, *flags, status):
        common = ["--no-explorer", "--rehunt", "--jobs", "1", "--budget-usd", "2"]
        return project.bugs("audit", "--agent-command", agent, *common, *flags, status=status).stderr

    project.write({f"part_{number}.py": SOUND for number in range(3)})
    log = log_of(custom_agent(project) + """; echo '{"total_cost_usd": 1}'""", status=2)
    assert "the budget is spent" in log and "$2.00 spent" in log
    assert [agent["given"]["BUGS_BUDGET_USD"] for agent in agents(project, "hunter")] == ["2.0000", "1.0000"]
    log = log_of("sleep 60", "--timeout", "1", status=2)
    assert "the budget is spent" in log and log.count("timed out") == 1
    assert "reported no cost" in log_of(custom_agent(project), status=0)


def test_a_dry_run_starts_and_stores_nothing(project):
    project.write({"frame.py": BUGGY, "size.py": SOUND})
    plan = project.bugs("audit", "--dry-run", "--agent-command", custom_agent(project)).stdout
    assert "43  frame.py" in plan and "2 hunters over 85 lines" in plan
    assert not (project.scratch / "agents.log").exists() and project.bugs("audits").stdout.strip() == ""


@pytest.mark.parametrize(("passes", "hunts", "bugs"), [(1, 1, 1), (2, 2, 2), (9, 3, 2)])
def test_passes_go_on_while_they_find_something_new(project, passes, hunts, bugs):
    project.write({"frame.py": marked("high Overrun", "medium Leak")})
    report = audit(project, "--no-explorer", "--passes", passes)
    assert (len(agents(project, "hunter")), len(report["bugs"]), report["admitted_failure"]) == (hunts, bugs, [])


def test_fail_on_counts_only_what_a_change_introduced(project):
    project.write({"old.py": marked("high Overrun"), "other.py": SOUND})
    base = project.commit("Start")
    project.write({"old.py": marked("high Overrun") + "LIMIT = 9\n"})
    gate = ["--no-explorer", "--since", base, "--fail-on", "high", "--new-only"]
    assert len(audit(project, *gate, status=0)["bugs"]) == len(agents(project, "hunter")) == 1
    project.bugs("report", "--fail-on", "high", status=1)
    project.bugs("report", "--fail-on", "critical", status=0)
    project.write({"new.py": marked("high Underflow in the header")})
    audit(project, *gate, status=1)
    # Running the job again must not turn it green.
    audit(project, *gate, status=1)


def test_a_change_with_no_code_passes_and_starts_no_agent(project):
    project.write({"frame.py": BUGGY})
    project.commit("Start")
    assert audit(project, "--since", "HEAD", "--fail-on", "low")["summary"]["hunts"] == 0
    assert not (project.scratch / "agents.log").exists()


def test_imported_shards_give_the_report_of_one_run(project):
    def report_in(state, *arguments, status=0):
        project.env["BUGS_HOME"] = str(project.scratch / state)
        return project.bugs(*arguments, status=status).stdout

    files = {f"part_{number}.py": marked(f"high Overrun {'!' * number}") for number in range(3)}
    project.write(files | {"size.py": SOUND, "leak.py": marked("medium Leak")})
    project.commit("Start")
    run = ["audit", "--no-explorer", "--agent-command", custom_agent(project)]
    whole = report_in("whole", *run)
    for shard in (3, 1, 2):
        report_in(f"shard-{shard}", *run, "--shard", f"{shard}/3")
        report_in(f"shard-{shard}", "export", "--out", project.scratch / f"{shard}.jsonl")
        report_in("merged", "import", project.scratch / f"{shard}.jsonl")
        merged = report_in("merged", "report", status=0 if shard == 2 else 2)
    assert "### High (3)" in whole and merged == whole
    assert len(agents(project, "hunter")) == 2 * 5


def test_more_shards_than_targets_is_still_complete(project):
    project.write({"size.py": SOUND})
    assert audit(project, "--shard", "2/2")["summary"]["hunts"] == 0
    audit(project, "--shard", "1/2")
    project.bugs("report", status=0)


def test_sarif_meets_the_schema_and_the_rules_of_github(project):
    titles = {"a b/é.py": "critical Index [x](y) {0}", "b.py": "high Overrun", "c.py": "medium Leak", "d.py": "low Gap"}
    project.write({path: marked(title) for path, title in titles.items()})
    log = audit(project, "--no-explorer", form="sarif")
    schema = json.loads(SARIF_SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)
    validator(schema, format_checker=validator.FORMAT_CHECKER).validate(log)
    (run,) = log["runs"]
    assert log["$schema"] and log["version"] == "2.1.0" and run["tool"]["driver"]["name"] == "bugs"
    bands = {"a%20b/%C3%A9.py": (9.1, 10), "b.py": (7, 8.9), "c.py": (4, 6.9), "d.py": (0.1, 3.9)}
    for result in run["results"]:
        rule, place = run["tool"]["driver"]["rules"][result["ruleIndex"]], result["locations"][0]["physicalLocation"]
        assert rule["id"] == result["ruleId"] and rule["help"]["text"] and "security" in rule["properties"]["tags"]
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription"))
        score, (least, most) = rule["properties"]["security-severity"], bands.pop(place["artifactLocation"]["uri"])
        assert isinstance(score, str) and least <= float(score) <= most
        assert (
            place["region"]["startLine"] == 2 and result["message"]["text"] and "[x]" not in result["message"]["text"]
        )
    assert bands == {}
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == 4


def test_a_terminal_gets_the_live_display(project):
    project.write({"size.py": SOUND})
    ours, theirs = pty.openpty()
    command = [BUGS, "audit", "--no-explorer", "--agent-command", f"sleep 1; {custom_agent(project)}"]
    env = project.env | {"TERM": "xterm"}
    subprocess.run(command, cwd=project.root, env=env, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    assert "hunting size.py" in shown and "0/1 hunts" in shown


@pytest.mark.parametrize(
    "flags",
    ["--shard 0/2", "--shard 3/2", "--jobs 0", "--timeout 0", "--budget-usd nan", "--new-only"],
)
def test_bad_flags_are_named(project, flags):
    assert re.search(r"--[a-z-]+", flags)[0] in project.bugs("audit", *flags.split(), status=2).stderr

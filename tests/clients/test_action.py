"""The GitHub Action and the example workflow: linted, and the action's steps run as a runner would run them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from audit_parts import custom_agent, marked
from conftest import BUGS, NODE_TOOLS, REPOSITORY

ACTIONLINT = REPOSITORY / "target/tools/actionlint/bin/actionlint"
EXAMPLE = REPOSITORY / "examples/github-workflow.yml"


def read_yaml(project, file):
    parser = [NODE_TOOLS / "node", NODE_TOOLS / "yaml", "--json", "--single"]
    return json.loads(project.run(*parser, stdin=file.read_text()).stdout)


def run_action(project, status, **given):
    """Returns all that the log would show, and the outputs."""
    action = read_yaml(project, REPOSITORY / "action.yml")
    inputs = {name: declared.get("default", "") for name, declared in action["inputs"].items()}
    inputs |= {name.replace("_", "-"): value for name, value in given.items()}
    outputs = project.scratch / "outputs"
    outputs.write_text("")
    del project.env["BUGS_HOME"]
    project.env |= {"PATH": f"{BUGS.parent}:/usr/bin:/bin", "RUNNER_TEMP": project.env["TMPDIR"]}
    project.env["GITHUB_OUTPUT"] = str(outputs)
    log = ""
    for step in action["runs"]["steps"]:
        for name, value in step.get("env", {}).items():
            project.env[name] = inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]]
        expected = status if step.get("id") == "audit" else 0
        done = project.run("bash", "-eo", "pipefail", "-c", step["run"], status=expected)
        log += done.stdout + done.stderr
    return log, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def test_actionlint_passes_the_example_and_the_actions_steps(project):
    action = read_yaml(project, REPOSITORY / "action.yml")
    # As a local action, its inputs and outputs are checked against the example's use of them.
    shutil.copy(REPOSITORY / "action.yml", project.root)
    local = EXAMPLE.read_text().replace("OWNER/bugs@COMMIT", "./")
    # actionlint reads only workflows, so the steps become one.
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: output["value"] for name, output in action["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"], "outputs": outputs}
    steps = json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    project.write({".github/workflows/example.yml": local, ".github/workflows/steps.yml": steps})
    project.commit("Start")
    project.run(ACTIONLINT, "-shellcheck", shutil.which("shellcheck"))
    project.write({".github/workflows/example.yml": local.replace("budget-usd", "budget")})
    assert '"budget" is not defined' in project.run(ACTIONLINT, status=1).stdout


def test_the_example_publishes_only_to_code_scanning_and_not_on_pull_requests(project):
    workflow = read_yaml(project, EXAMPLE)
    assert set(workflow["on"]) == {"schedule", "workflow_dispatch"}
    assert workflow["permissions"] == {"contents": "read", "security-events": "write"}
    used = [step["uses"].split("@")[0] for step in workflow["jobs"]["audit"]["steps"] if "uses" in step]
    assert used == ["actions/checkout", "OWNER/bugs", "github/codeql-action/upload-sarif"]


@pytest.mark.parametrize(
    ("given", "status", "said"),
    [({}, 0, "The audit is complete.\n"), ({"fail_on": "high"}, 1, "The audit did not pass fail-on.\n")],
)
def test_the_log_tells_nothing_of_a_finding(project, given, status, said):
    project.write({"src/frame.c": marked("high Overrun")})
    log, outputs = run_action(project, status, scope="src", agent_command=custom_agent(project), **given)
    assert log == said and outputs["status"] == str(status)
    assert "Overrun" in Path(outputs["sarif"]).read_text()
    assert "src/frame.c" in Path(outputs["folder"], "audit.log").read_text()
    assert Path(outputs["folder"]).stat().st_mode & 0o077 == 0


def test_the_log_tells_nothing_of_a_failing_agent(project):
    project.write({"frame.c": marked("high Overrun")})
    log, outputs = run_action(project, 2, agent_command="echo Overrun in frame.c >&2; exit 1")
    assert log.startswith("The audit is incomplete") and "Overrun" not in log and "frame" not in log
    assert "Overrun" in Path(outputs["folder"], "audit.log").read_text()


def test_findings_are_shown_on_request(project):
    project.write({"frame.c": marked("high Overrun")})
    log, _ = run_action(project, 0, agent_command=custom_agent(project), show_findings="true")
    assert log.startswith("::stop-commands::") and "Overrun" in log


def test_a_wrong_input_is_explained(project):
    assert "--fail-on" in run_action(project, 2, fail_on="severe")[0]

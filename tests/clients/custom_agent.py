"""An agent for --agent-command. It plays its part through `bugs call`, and logs what it was given."""

import json
import os
import subprocess
import sys
from pathlib import Path

prompt, role = sys.stdin.read(), os.environ["BUGS_ROLE"]
given = {name: value for name, value in os.environ.items() if name.startswith("BUGS_")}
with open(sys.argv[1], "a") as log:
    instructions = Path(given["BUGS_INSTRUCTIONS"]).read_text()
    log.write(json.dumps({"prompt": prompt, "instructions": instructions, "given": given}) + "\n")


def call(tool, **arguments):
    subprocess.run(["bugs", "call", tool, json.dumps(arguments)], check=True)


if role == "hunter":
    # Each line marked `# bug: SEVERITY TITLE` is one; a hunt finds the first that it was not told of.
    path = prompt.split("Read ")[1].split(" thoroughly")[0]
    findings = []
    for line, text in enumerate(Path(path).read_text().splitlines(), 1):
        severity, _, title = text.partition("# bug: ")[2].partition(" ")
        if title and title not in prompt:
            claim = {"title": title, "class": "logic", "severity": severity, "impact": "A crash.", "proof": "Send 9."}
            findings.append({**claim, "path": path, "line": line, "quote": text})
    outcome = "found" if findings else "admitted_failure"
    call("submit_hunt", hunt=given["BUGS_HUNT"], outcome=outcome, findings=findings[:1])
elif role == "verifier":
    audit, bug = given["BUGS_AUDIT"], given["BUGS_FINDING"]
    call("read_cited_lines", audit=audit, finding=bug)
    reasons = {"data_flow": "A packet's byte becomes the index.", "guards": "Looked for a length check; there is none."}
    call("triage", audit=audit, verdicts=[{"finding": bug, "verdict": "confirmed", "attacker": "remote", **reasons}])

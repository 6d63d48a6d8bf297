#!/usr/bin/env python3
"""Measures how often `bugs origin`, and plain blame, name the commit that introduced a bug.

Each case names a public repository, the commit before a fix, the lines that the fix changed most, and the
commit that its message blames. The tool sees that commit and its ancestors, never the fix.
"""

import argparse
import collections
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clones import Case, find_clone, git


def half_of(case: Case) -> str:
    return "held-out" if hashlib.sha256(case["repo"].encode()).digest()[0] % 2 else "tuning"


def borrow(clone: Path, tree: Path, case: Case) -> None:
    """Makes `tree` a repository with the clone's objects, none of its refs, and the one file checked out."""
    file = tree / case["path"]
    file.parent.mkdir(parents=True)
    git(tree, "init", "-q")
    objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (tree / ".git/objects/info/alternates").write_bytes(objects)
    git(tree, "update-ref", "--no-deref", "HEAD", case["vulnerable"])
    git(tree, "read-tree", "HEAD")
    file.write_bytes(git(tree, "cat-file", "blob", f"HEAD:{case['path']}"))


def plain_blame(tree: Path, case: Case) -> tuple[str, str]:
    """The commit blamed for most of the lines, and the newest one blamed for any."""
    output = git(tree, "blame", "--line-porcelain", f"-L{case['start']},{case['end']}", "HEAD", "--", case["path"])
    commits = [commit.decode() for commit in re.findall(rb"(?m)^([0-9a-f]{40,64}) \d+ \d+", output)]
    times = [int(seconds) for seconds in re.findall(rb"(?m)^committer-time (\d+)", output)]
    return collections.Counter(commits).most_common(1)[0][0], max(zip(times, commits, strict=True))[1]


def origin(binary: Path, tree: Path, home: Path, case: Case) -> tuple[str | None, str]:
    place = f"{case['path']}:{case['start']}-{case['end']}"
    command = [str(binary), "origin", place, "--json", "--root", str(tree)]
    done = subprocess.run(command, env={**os.environ, "BUGS_HOME": str(home)}, capture_output=True, check=False)
    if done.returncode:
        return None, done.stderr.decode(errors="replace").strip()
    answer = json.loads(done.stdout)
    return answer.get("commit"), answer["method"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", type=Path, required=True, help="clones: OWNER/NAME, OWNER+NAME or OWNER+NAME/repo")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("extra.jsonl"))
    parser.add_argument("--half", choices=["tuning", "held-out"], help="only these repositories")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugs"))
    parser.add_argument("--no-baseline", action="store_true", help="skip plain blame")
    parser.add_argument("--at-least", type=int, default=0, help="exit 1 with fewer right answers")
    args = parser.parse_args()

    cases: list[Case] = [json.loads(line) for line in args.cases.read_text().splitlines()]
    cases = [case for case in cases if args.half in (None, half_of(case))]
    clones = {case["repo"]: clone for case in cases if (clone := find_clone(args.repos, case["repo"]))}
    if missing := {case["repo"] for case in cases} - clones.keys():
        print("no clone of:", *sorted(missing))
        return 2
    if not cases:
        print("no cases")
        return 2

    right: collections.Counter[str] = collections.Counter()
    seconds = []
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            tree = Path(scratch, "tree")
            borrow(clones[case["repo"]], tree, case)
            started = time.monotonic()
            commit, method = origin(args.binary, tree, Path(scratch, "home"), case)
            seconds.append(time.monotonic() - started)
            answers = {"bugs origin": commit}
            if not args.no_baseline:
                answers["blame, most lines"], answers["blame, newest"] = plain_blame(tree, case)
        right.update({name: int(answer == case["introduced"]) for name, answer in answers.items()})
        marks = "".join("+" if answer == case["introduced"] else "-" for answer in answers.values())
        print(f"{marks} {seconds[-1]:4.1f} s  {case['repo']}  {case['path']}:{case['start']}  {method}", flush=True)

    print("; ".join(f"{name} {count}/{len(cases)}" for name, count in right.items()))
    print(f"{len(clones)} repositories; median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    return int(right["bugs origin"] < args.at_least)


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Prints cases for score.py: fixes whose message names the one commit that introduced the bug.

The choice never looks at blame, so it keeps the cases that no reading of the lines' history can answer.
"""

import argparse
import itertools
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clones import Case, find_clone, git

BLAMES = re.compile(
    r"(?:^\s*fixes:|\bfixes\s+commit|\bintroduced\s+(?:in|by|with)|\bregress(?:ion|ed)\s+(?:from|in|since|by|with)"
    r"|\bbroken?\s+(?:since|in|by)|\bcaused\s+by)[\s:]+(?:commit:?\s+)?(?:https://\S+/commit/)?[(`]?([0-9a-f]{7,40})\b",
    re.IGNORECASE | re.MULTILINE,
)
SECURITY = re.compile(
    r"\b(?:CVE-|secur|vulnerab|(?:over|under)(?:flow|run|read)|out.of.bounds|use.after|double.free|crash|segfault|panic"
    r"|leak|null\b|nil\b|uninitiali|race\b|deadlock|corrupt|inject|bypass|escap|fuzz|saniti|infinite|permission)",
    re.IGNORECASE,
)
CHORE = re.compile(r"\b(?:typos?|spelling|comments?|docs?|tests?|build|compil\w+|warnings?|revert)\b", re.IGNORECASE)
SOURCE = re.compile(r"\.(?:c|h|cc|cpp|hh|hpp|rs|go|java|py|rb|php|js|jsx|ts|tsx)$")
NOT_SHIPPED = re.compile(
    r"(?:^|[/_.-])(?:tests?|testing|spec|docs?|examples?|vendor|node_modules)[/_.-]", re.IGNORECASE
)
# The main key's fixes are small, and it cites at most 12 lines.
MOST_FILES, MOST_CHANGED, MOST_CITED = 4, 100, 12


class Fix(NamedTuple):
    commit: str
    parent: str
    blamed: str
    is_security: bool


class Hunk(NamedTuple):
    removed: int
    added: int
    path: str
    start: int


def fixes(clone: Path) -> Iterator[Fix]:
    """Newest first."""
    log = git(clone, "log", "-z", "--min-parents=1", "--max-parents=1", "--format=%H %P %B", "HEAD")
    for entry in filter(None, log.decode(errors="replace").split("\0")):
        commit, parent, message = entry.split(" ", 2)
        named = set(BLAMES.findall(message))
        if len(named) == 1 and not CHORE.search(message.partition("\n")[0]):
            yield Fix(commit, parent, named.pop(), bool(SECURITY.search(message)))


def introducer(clone: Path, fix: Fix) -> str | None:
    """The commit that the fix names, unless it is a merge or not in the fix's history."""
    try:
        commit, *parents = git(clone, "log", "-1", "--format=%H %P", f"{fix.blamed}^{{commit}}", "--").decode().split()
        git(clone, "merge-base", "--is-ancestor", commit, fix.parent)
    except subprocess.CalledProcessError:
        return None
    return commit if len(parents) < 2 else None


def hunks(clone: Path, fix: Fix) -> Iterator[Hunk]:
    diff = git(clone, "diff-tree", "-r", "-p", "-U0", "--diff-filter=M", fix.parent, fix.commit)
    path = ""
    for line in diff.decode(errors="replace").split("\n"):
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
        header = re.match(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", line)
        if header and SOURCE.search(path) and not NOT_SHIPPED.search(path):
            yield Hunk(int(header[2] or 1), int(header[3] or 1), path, int(header[1]))


def cases(repo: str, clone: Path) -> Iterator[Case]:
    """Security-like fixes first, and one for each introducing commit."""
    used = set()
    for fix in sorted(fixes(clone), key=lambda fix: not fix.is_security):
        introduced = introducer(clone, fix)
        if not introduced or introduced in used:
            continue
        try:
            changed = list(hunks(clone, fix))
        except subprocess.CalledProcessError:  # A partial clone lacks some files.
            continue
        size = sum(hunk.removed + hunk.added for hunk in changed)
        if not 0 < size <= MOST_CHANGED or len({hunk.path for hunk in changed}) > MOST_FILES:
            continue
        # Where a fix only adds lines, the line above them is cited.
        most = max(changed, key=lambda hunk: (hunk.removed, hunk.added))
        if most.start and most.removed <= MOST_CITED:
            used.add(introduced)
            yield Case(
                repo=repo,
                vulnerable=fix.parent,
                path=most.path,
                start=most.start,
                end=most.start + max(most.removed, 1) - 1,
                fix=fix.commit,
                introduced=introduced,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", type=Path, required=True, help="clones: OWNER/NAME, OWNER+NAME or OWNER+NAME/repo")
    parser.add_argument("--most", type=int, default=20, help="cases for each repository")
    parser.add_argument("names", nargs="+", metavar="OWNER/NAME")
    args = parser.parse_args()
    for repo in args.names:
        clone = find_clone(args.repos, repo)
        if not clone:
            print("no clone of:", repo, file=sys.stderr)
            return 2
        for case in itertools.islice(cases(repo, clone), args.most):
            print(json.dumps(case), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Cases, and the clones that they refer to."""

import subprocess
from pathlib import Path
from typing import TypedDict


class Case(TypedDict):
    repo: str
    vulnerable: str
    path: str
    start: int
    end: int
    fix: str
    introduced: str


def git(tree: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", str(tree), *args], check=True, capture_output=True).stdout


def find_clone(repos: Path, name: str) -> Path | None:
    flat = repos / name.replace("/", "+")
    return next((path for path in (flat / "repo", flat, repos / name) if path.is_dir()), None)

"""The answer keys, and the ranker's signals at each commit that they name."""

import hashlib
import json
import pickle
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    """A vulnerability that one of `files` held at `commit`."""

    key: str
    repo: str
    commit: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """A sparse table with a row for each file."""

    names: list[str]
    row_ends: NDArray[np.int64]
    columns: NDArray[np.uint16]
    values: NDArray[np.float32]

    @staticmethod
    def of(rows: list[list[tuple[str, float]]]) -> "Table":
        ids: dict[str, int] = {}
        columns = np.array([ids.setdefault(name, len(ids)) for row in rows for name, _ in row], np.uint16)
        values = np.array([value for row in rows for _, value in row], np.float32)
        return Table(list(ids), np.cumsum([0, *map(len, rows)]), columns, values)


@dataclass(frozen=True)
class Snapshot:
    paths: list[str]
    signals: Table
    words: Table
    groups: list[list[int]]
    crowding: list[tuple[float, float]]


def is_held_out(repo: str) -> bool:
    """Whether a repository of the extra key is in the half that no fit may see."""
    return hashlib.sha256(repo.encode()).digest()[0] % 2 == 1


def training_cases(main_key: Path) -> list[Case]:
    cases = []
    for key, path in [("main", main_key), ("extra", HERE / "extra.jsonl"), ("mined", HERE / "mined.jsonl")]:
        for record in map(json.loads, path.read_text().splitlines()):
            if key == "extra" and is_held_out(record["repo"]):
                continue
            faults = record["fixes"].values() if key == "mined" else [record["files"]]
            cases += [Case(key, record["repo"], record["vulnerable"], tuple(files)) for files in faults]
    return cases


def git(tree: Path, *args: str) -> str:
    return subprocess.run(["git", "-C", tree, *args], check=True, capture_output=True, text=True).stdout


def find_clone(clones: Path, repo: str) -> Path:
    flat = clones / repo.replace("/", "+")
    return next((p for p in (flat / "repo", flat, clones / repo) if p.is_dir()), None) or sys.exit(
        f"no clone of {repo}"
    )


def measure(tree: Path, commit: str, dumper: Path) -> Snapshot:
    git(tree, "update-ref", "--no-deref", "HEAD", commit)
    git(tree, "read-tree", "--reset", commit)
    git(tree, "clean", "-ffdxq")
    # Unchecked: a clone may lack very large blobs, which hold no source.
    subprocess.run(["git", "-C", tree, "checkout-index", "-afu"], check=False, capture_output=True)
    dump = json.loads(subprocess.check_output([dumper, tree]))
    files = dump["files"]
    return Snapshot(
        paths=[file["path"] for file in files],
        signals=Table.of([file["signals"] for file in files]),
        words=Table.of([file["words"] for file in files]),
        groups=[file["groups"] for file in files],
        crowding=dump["crowding"],
    )


def load(cases: list[Case], clones: Path, dumper: Path, cache: Path) -> dict[str, Snapshot]:
    """The snapshot at each case's commit. Only those not yet in `cache` are measured."""
    cache.mkdir(parents=True, exist_ok=True)
    missing: dict[str, dict[str, None]] = defaultdict(dict)
    for case in cases:
        if not (cache / case.commit).exists():
            missing[case.repo][case.commit] = None
    for repo, commits in missing.items():
        print(f"measuring {repo}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            # The clone's objects without its refs, so that no later commit can be seen.
            tree = Path(scratch)
            git(tree, "init", "-q")
            objects = git(find_clone(clones, repo), "rev-parse", "--path-format=absolute", "--git-path", "objects")
            (tree / ".git/objects/info/alternates").write_text(objects)
            for commit in commits:
                (cache / commit).write_bytes(pickle.dumps(measure(tree, commit, dumper)))
    return {commit: pickle.loads((cache / commit).read_bytes()) for commit in dict.fromkeys(c.commit for c in cases)}

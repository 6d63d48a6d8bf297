#!/usr/bin/env python3
"""Fits the ranker's weights to the answer keys, and scores them leave-one-repository-out.

The model is a softmax over the files of one commit: which of them is the vulnerable one?
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import snapshots
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from snapshots import Case, Snapshot, Table

ROOT = Path(__file__).parents[2]
DATA = ROOT / "src/surface/ranking/data"

# Standard deviations of the Gaussian priors. A signal's is for one standard deviation of the signal.
SIGNAL_PRIOR = 0.055
WORD_PRIOR = 0.42
BREADTH_PRIOR = 0.3
# The keys hold few bugs of some kinds, which must not teach the ranker to look away from them.
LEAST_RISK_WEIGHT = 0.01
# In a tiny tree little else differs, and a file with one sink must still beat a file with none.
LEAST_EVIDENCE_WEIGHT = 0.5
# Mined fixes touch such files more often than an audit should, and in a small tree they would reach the top.
MOST_WEIGHTS = {
    "folder.tooling": -0.8,
    "folder.borrowed": -1.0,
    "path.header": -0.8,
    "path.declarations": -4.0,
    "size.stub": -2.0,
}
# A mined case counts for less than a labelled one, and less still in a repository that has many.
MINED_WEIGHT = 0.7
MINED_PER_REPO = 20
# A file that is fixed again and again is one lesson.
MOST_WEIGHT_PER_FILE = 0.8

Vector = NDArray[np.float64]


@dataclass
class Problem:
    """A row for each file of each snapshot, and a column for each signal and then each word."""

    signals: list[str]
    words: list[str]
    matrix: sparse.csr_array
    rows: dict[str, slice]
    snapshot_of_row: NDArray[np.int64]
    repo_of_row: NDArray[np.str_]
    target: Vector
    prior: Vector
    least: Vector
    most: Vector


def as_matrix(table: Table, names: list[str]) -> sparse.csr_array:
    index = {name: column for column, name in enumerate(names)}
    columns = np.array([index[name] for name in table.names], np.int32)[table.columns]
    return sparse.csr_array((table.values, columns, table.row_ends), shape=(len(table.row_ends) - 1, len(names)))


def targets(cases: list[Case], snapshot: Snapshot, mined: Counter[str]) -> Vector:
    target = np.zeros(len(snapshot.paths))
    for case in cases:
        weight = MINED_WEIGHT * MINED_PER_REPO / (MINED_PER_REPO + mined[case.repo]) if case.key == "mined" else 1
        rows = [snapshot.paths.index(path) for path in case.files if path in snapshot.paths]
        target[rows] += weight / max(len(rows), 1)
    return np.minimum(target, MOST_WEIGHT_PER_FILE)


def pose(cases: list[Case], measured: dict[str, Snapshot]) -> Problem:
    signals = sorted({name for snapshot in measured.values() for name in snapshot.signals.names})
    words = sorted({name for snapshot in measured.values() for name in snapshot.words.names})
    blocks, variances = [], []
    for snapshot in measured.values():
        dense = as_matrix(snapshot.signals, signals).toarray()
        variances.append(dense.var(axis=0))
        # A softmax ignores the mean, and the optimiser converges faster without it.
        blocks.append(sparse.hstack([dense - dense.mean(axis=0), as_matrix(snapshot.words, words)], format="csr"))
    # The floor keeps a rare signal from earning a huge weight on a few cases.
    deviation = np.maximum(np.sqrt(np.mean(variances, axis=0)), 0.1)
    prior = np.concatenate([SIGNAL_PRIOR / deviation, np.full(len(words), WORD_PRIOR)])
    prior[signals.index("risk.breadth")] = BREADTH_PRIOR
    least = np.full(len(prior), -np.inf)
    for column, name in enumerate(signals):
        if name.startswith("risk."):
            least[column] = LEAST_RISK_WEIGHT / deviation[column]
    least[signals.index("risk.any-evidence")] = LEAST_EVIDENCE_WEIGHT

    sizes = [len(snapshot.paths) for snapshot in measured.values()]
    ends = np.cumsum(sizes)
    repo_of = {case.commit: case.repo for case in cases}
    mined = Counter(case.repo for case in cases if case.key == "mined")
    target = [targets([c for c in cases if c.commit == commit], measured[commit], mined) for commit in measured]
    return Problem(
        signals=signals,
        words=words,
        matrix=sparse.vstack(blocks, format="csr"),
        rows={commit: slice(end - size, end) for commit, size, end in zip(measured, sizes, ends, strict=True)},
        snapshot_of_row=np.repeat(np.arange(len(sizes)), sizes),
        repo_of_row=np.repeat([repo_of[commit] for commit in measured], sizes),
        target=np.concatenate(target),
        prior=prior,
        least=least,
        most=np.array([MOST_WEIGHTS.get(name, np.inf) for name in signals + words]),
    )


def fit(problem: Problem, without: str | None = None) -> Vector:
    """The most probable weights. Every fit starts from zero, so that none learns from another."""
    target = problem.target * (problem.repo_of_row != without)
    snapshot = problem.snapshot_of_row
    mass = np.bincount(snapshot, target)

    def loss(scaled: Vector) -> tuple[float, Vector]:
        scores = problem.matrix @ (scaled * problem.prior).astype(np.float32)
        odds = np.exp(scores.astype(np.float64))
        totals = np.bincount(snapshot, odds)
        residual = (odds * (mass / totals)[snapshot] - target).astype(np.float32)
        value = mass @ np.log(totals) - target @ scores + scaled @ scaled / 2
        return float(value), problem.prior * (problem.matrix.T @ residual) + scaled

    bounds = list(zip(problem.least / problem.prior, problem.most / problem.prior, strict=True))
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return np.asarray(found.x * problem.prior)


def order(snapshot: Snapshot, scores: Vector) -> list[str]:
    """Paths, best first, after the same spread as in `spread.rs`."""
    members: Counter[int] = Counter()
    spread = scores.copy()
    for row in np.argsort(-scores, kind="stable"):
        rules = zip(snapshot.groups[row], snapshot.crowding, strict=True)
        spread[row] -= max(strength * math.log(max(members[group] / free, 1)) for group, (free, strength) in rules)
        members.update(snapshot.groups[row])
    return [snapshot.paths[row] for row in np.argsort(-spread, kind="stable")]


def places(problem: Problem, weights: Vector, cases: list[Case], measured: dict[str, Snapshot]) -> list[float]:
    commits = {case.commit for case in cases}
    orders = {commit: order(measured[commit], problem.matrix[problem.rows[commit]] @ weights) for commit in commits}
    return [next((n for n, path in enumerate(orders[c.commit], 1) if path in c.files), math.inf) for c in cases]


def report(title: str, cases: list[Case], found: list[float]) -> None:
    for key in sorted({case.key for case in cases}):
        own = [place for case, place in zip(cases, found, strict=True) if case.key == key]
        hits = {top: sum(place <= top for place in own) for top in (25, 100)}
        recalls = [f"recall@{top} {count}/{len(own)} = {count / len(own):.2f}" for top, count in hits.items()]
        print(f"{title}, {key} key:", ", ".join(recalls), flush=True)


def write(problem: Problem, weights: Vector) -> None:
    by_signal, by_word = np.split(weights, [len(problem.signals)])
    for name, about, rows in [
        ("weights.txt", "The weight of each signal.", zip(problem.signals, by_signal, strict=True)),
        ("words.txt", "The weight of each common word.", zip(problem.words, by_word, strict=True)),
    ]:
        lines = [f"{term} {weight:+.3f}\n" for term, weight in rows]
        (DATA / name).write_text(f"# {about} Fitted by benches/ranking/fit.py.\n" + "".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repos", type=Path, required=True, help="clones, as OWNER/NAME or OWNER+NAME[/repo]")
    parser.add_argument("--key", type=Path, required=True, help="the main key, cases.jsonl")
    parser.add_argument("--dumper", type=Path, default=ROOT / "target/release/examples/ranking-signals")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/signals", help="empty it when a signal changes")
    parser.add_argument("--write", action="store_true", help="replace the committed weights")
    parser.add_argument("--in-sample", action="store_true", help="skip the slow leave-one-out fits")
    args = parser.parse_args()

    cases = snapshots.training_cases(args.key)
    measured = snapshots.load(cases, args.repos, args.dumper, args.cache)
    problem = pose(cases, measured)
    weights = fit(problem)
    if args.write:
        write(problem, weights)
    report("in-sample", cases, places(problem, weights, cases, measured))
    if args.in_sample:
        return

    labelled = sorted((case for case in cases if case.key != "mined"), key=lambda case: case.repo)
    found: list[float] = []
    for repo in sorted({case.repo for case in labelled}):
        found += places(problem, fit(problem, without=repo), [c for c in labelled if c.repo == repo], measured)
    for case, place in zip(labelled, found, strict=True):
        if place > 25:
            print(f"{place:>5}  {case.repo}  {case.files[0]}")
    report("leave-one-repository-out", labelled, found)


if __name__ == "__main__":
    main()

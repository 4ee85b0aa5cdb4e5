#!/usr/bin/env python3
"""Runs the suite and the fuzzers on a seeded sample of mutants: see docs/ci-owner/mutants.md."""

import argparse
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from judge import KILLED, SAME, WORDING, Judge
from tree import CRATES, Mutant, Tree

ROOT = Path(__file__).resolve().parents[2]


def viable(tree: Tree, mutants: list[Mutant], count: int) -> tuple[list[Mutant], list[Mutant]]:
    """The first `count` that compile: those that can share a build, and those that cannot."""
    together: list[Mutant] = []
    alone: list[Mutant] = []
    while mutants and (missing := count - len(together) - len(alone)):
        batch, mutants = mutants[:missing], mutants[missing:]
        planted = tree.plant_together(batch)
        for mutant in batch:
            if mutant in planted:
                together.append(mutant)
                continue
            tree.plant_one(mutant)
            if tree.errors([mutant.crate]) is None:
                alone.append(mutant)
    return together, alone


def judged(
    tree: Tree, judge: Judge, together: list[Mutant], alone: list[Mutant]
) -> Iterator[tuple[Mutant, tuple[str, str]]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from zip(together, pool.map(judge.verdict, together), strict=True)
    for mutant in alone:
        tree.plant_one(mutant)
        tree.build()
        yield mutant, judge.verdict(mutant)


def score(name: str, verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    changing = len(verdicts) - counts[SAME]
    listed = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    return (
        f"# {name}: {listed or 'none'}. Killed: {counts[KILLED]} of {changing} that change"
        f" behaviour, or of {changing - counts[WORDING]} if wording is left out"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="mutants that compile")
    parser.add_argument("--cases", type=int, default=1000, help="of each fuzzer")
    parser.add_argument("--only", default="", help="a regex that a mutant's name must match")
    parser.add_argument("--apart", action="store_true", help="run every check on every mutant")
    parser.add_argument("--profile", default="mutants", help="cargo's")
    parser.add_argument("--work", type=Path, default=ROOT / "target/mutation", help="a folder")
    options = parser.parse_args()

    tree = Tree(ROOT, options.work.resolve() / "tree", options.profile)
    listed = tree.mutants()
    mutants = [it for it in listed if re.search(options.only, it.name)]
    mutants.sort(key=lambda it: hashlib.sha256(f"{options.seed} {it.name}".encode()).digest())
    together, alone = viable(tree, mutants, options.count)
    if not together and not alone:
        raise SystemExit("no mutant that compiles was selected")
    sizes = dict(Counter(it.crate for it in listed))
    print(f"# {len(together)} mutants in one build and {len(alone)} alone, of {sizes}", flush=True)
    if len(tree.plant_together(together)) < len(together):
        raise SystemExit("mutants that compiled in their batches do not compile together")
    judge = Judge(tree.build(), {it.crate for it in together + alone}, options.cases, options.apart)
    print(f"# CPU seconds with no mutant: {judge.seconds}\n# verdict\twhy\tmutant", flush=True)

    verdicts: dict[Mutant, str] = {}
    for mutant, (verdict, why) in judged(tree, judge, together, alone):
        verdicts[mutant] = verdict
        print(verdict, why, mutant.name, sep="\t", flush=True)
    for crate in CRATES:
        print(score(crate, [verdict for it, verdict in verdicts.items() if it.crate == crate]))
    print(score("all", list(verdicts.values())))


if __name__ == "__main__":
    main()

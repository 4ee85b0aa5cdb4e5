#!/usr/bin/env python3
"""Runs the suite and the fuzzers on a seeded sample of mutants: see docs/ci-owner/mutants.md."""

import argparse
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from judge import KILLED, SAME, Judge
from tree import CRATES, Mutant, Tree

ROOT = Path(__file__).resolve().parents[2]


def viable(tree: Tree, mutants: list[Mutant], count: int) -> tuple[list[Mutant], list[Mutant]]:
    """The first `count` that compile: those that can share a build, and those that cannot."""
    together: list[Mutant] = []
    alone: list[Mutant] = []
    while mutants and (missing := count - len(together) - len(alone)):
        # About a third do not compile.
        batch, mutants = mutants[: 2 * missing], mutants[2 * missing :]
        planted = tree.plant_together(batch)
        for mutant in batch:
            if len(together) + len(alone) == count:
                break
            if mutant in planted:
                together.append(mutant)
            elif tree.compiles_alone(mutant):
                alone.append(mutant)
    return together, alone


def judged(
    tree: Tree, judge: Judge, together: list[Mutant], alone: list[Mutant]
) -> Iterator[tuple[Mutant, tuple[str, str]]]:
    survivors = []
    for mutant in together:
        if kills := judge.kills(mutant, is_switched=True):
            yield mutant, (KILLED, kills)
        else:
            print(f"# no check fails for {mutant.name}", flush=True)
            survivors.append(mutant)
    for mutant in survivors:
        yield mutant, judge.witnessed(mutant, is_switched=True)
    for mutant in alone:
        # The others stay, switched off, so that only this one's crate is built again.
        tree.plant(together, mutant)
        tree.build()
        kills = judge.kills(mutant, is_switched=False)
        yield mutant, (KILLED, kills) if kills else judge.witnessed(mutant, is_switched=False)


def score(name: str, verdicts: list[tuple[str, str]]) -> str:
    counts = Counter(verdict for verdict, _ in verdicts)
    by_tests = sum(verdict == KILLED and why.startswith("test ") for verdict, why in verdicts)
    listed = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    return (
        f"# {name}: {listed or 'none'}. Killed: {counts[KILLED]} of {len(verdicts) - counts[SAME]}"
        f" that change behaviour, {by_tests} of them only by a crate's test"
    )


def spent() -> str:
    return f"{sum(os.times()[:4]) / 60:.1f} minutes of CPU so far"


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
    print(f"# {len(together)} mutants in one build and {len(alone)} alone, of {sizes}")
    print(f"# {spent()}", flush=True)
    if len(tree.plant_together(together)) < len(together):
        raise SystemExit("mutants that compiled in their batches do not compile together")
    judge = Judge(tree.build(), options.cases, options.apart)
    seconds = sum(check.usual.seconds for check in judge.checks)
    print(f"# {len(judge.checks)} checks take {seconds:.0f} s with no mutant; {spent()}", flush=True)

    verdicts: dict[Mutant, tuple[str, str]] = {}
    for mutant, verdict in judged(tree, judge, together, alone):
        verdicts[mutant] = verdict
        print(*verdict, mutant.name, sep="\t", flush=True)
    for crate in CRATES:
        print(score(crate, [verdict for it, verdict in verdicts.items() if it.crate == crate]))
    print(score("all", list(verdicts.values())))
    print(f"# {spent()}")


if __name__ == "__main__":
    main()

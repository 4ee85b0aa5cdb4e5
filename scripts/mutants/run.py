#!/usr/bin/env python3
"""Runs the suite and the fuzzer on a seeded sample of the kernels' mutants: see docs/mutants.md."""

import argparse
import hashlib
import os
import re
import resource
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tree import KERNELS, Mutant, Tree

ROOT = Path(__file__).resolve().parents[2]
MEMORY = 4 << 30
# A run is stopped at this multiple of the CPU time that it takes with no mutant.
PATIENCE = 5
FIRST_CASES = 100


def run(command: list[str], mutant: int, seconds: float) -> tuple[str, float]:
    """Gives `passes`, `fails` or `hangs`, and the CPU time. Load on the machine changes neither."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds) + 1, int(seconds) + 2))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    quiet, environment = subprocess.DEVNULL, {"MUTANT": str(mutant)}
    before = sum(os.times()[2:4])
    ran = subprocess.run(
        command, env=environment, stdout=quiet, stderr=quiet, preexec_fn=limit, check=False
    )
    verdict = {0: "passes", -signal.SIGXCPU: "hangs"}.get(ran.returncode, "fails")
    return verdict, sum(os.times()[2:4]) - before


class Judge:
    def __init__(self, binaries: Path, cases: int) -> None:
        fuzz = str(binaries / "examples/first_divergence")
        self.commands = {it: [str(binaries / "whip"), "conform", "--kernel", it] for it in KERNELS}
        self.commands["fuzz"] = [fuzz, str(FIRST_CASES)]
        self.commands["long"] = [fuzz, str(cases)]
        self.seconds = {}
        for name, command in self.commands.items():
            verdict, self.seconds[name] = run(command, 0, 3600)
            if verdict != "passes":
                raise SystemExit(f"`{' '.join(command)}` {verdict} with no mutant")

    def verdicts(self, mutant: Mutant) -> tuple[str, str]:
        """The suite's and the fuzzer's. The long run is for what survives both."""

        def verdict(name: str) -> str:
            return run(self.commands[name], mutant.number, self.seconds[name] * PATIENCE)[0]

        suite, fuzz = verdict(mutant.kernel), verdict("fuzz")
        if suite == fuzz == "passes":
            fuzz = {"fails": "fails late", "hangs": "hangs late"}.get(verdict("long"), fuzz)
        return suite, fuzz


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
            if tree.errors([mutant.kernel]) is None:
                alone.append(mutant)
    return together, alone


def built(tree: Tree, alone: list[Mutant]) -> Iterator[Mutant]:
    for mutant in alone:
        tree.plant_one(mutant)
        tree.build()
        yield mutant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=250, help="mutants that compile")
    parser.add_argument("--cases", type=int, default=2000, help="of the fuzzer's long run")
    parser.add_argument("--only", default="", help="a regex that a mutant's name must match")
    parser.add_argument("--work", type=Path, default=ROOT / "target/mutation", help="a folder")
    options = parser.parse_args()

    tree = Tree(ROOT, options.work.resolve() / "tree")
    listed = tree.mutants()
    mutants = [it for it in listed if re.search(options.only, it.name)]
    mutants.sort(key=lambda it: hashlib.sha256(f"{options.seed} {it.name}".encode()).digest())
    together, alone = viable(tree, mutants, options.count)
    print(f"# {len(together)} mutants in one build and {len(alone)} alone, of {len(listed)}")
    if len(tree.plant_together(together)) < len(together):
        raise SystemExit("mutants that compiled in their batches do not compile together")
    judge = Judge(tree.build(), options.cases)
    print(f"# CPU seconds with no mutant: {judge.seconds}\n# suite\tfuzzer\tmutant", flush=True)

    tally: Counter[tuple[str, str]] = Counter()
    for group in (together, built(tree, alone)):
        for mutant in group:
            verdicts = judge.verdicts(mutant)
            tally[verdicts] += 1
            print(*verdicts, mutant.name, sep="\t", flush=True)
    for (suite, fuzz), count in sorted(tally.items()):
        print(f"# the suite {suite} and the fuzzer {fuzz}: {count}")


if __name__ == "__main__":
    main()

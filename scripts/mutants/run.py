#!/usr/bin/env python3
"""Runs the suite and the fuzzer on a seeded sample of the kernels' mutants: see docs/ci-owner/mutants.md."""

import argparse
import hashlib
import os
import re
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tree import KERNELS, Mutant, Tree

ROOT = Path(__file__).resolve().parents[2]
MEMORY_KIB = 4 << 20
# A run is stopped at this multiple of the CPU time that it takes with no mutant.
TIMEOUT_FACTOR = 4
FIRST_CASES = 100


def run(command: list[str], mutant: int, seconds: float) -> str:
    """Gives `passes`, `fails` or `hangs`. The limit is on CPU time, so load changes nothing."""
    limits = f'ulimit -c 0; ulimit -v {MEMORY_KIB}; ulimit -S -t {int(seconds) + 1}; exec "$@"'
    limited, environment = ["/bin/sh", "-c", limits, "sh", *command], {"MUTANT": str(mutant)}
    ran = subprocess.run(limited, env=environment, capture_output=True, check=False)
    return {0: "passes", -signal.SIGXCPU: "hangs"}.get(ran.returncode, "fails")


class Judge:
    def __init__(self, binaries: Path, cases: int, apart: bool) -> None:
        fuzz = str(binaries / "examples/first_divergence")
        self.commands = {it: [str(binaries / "whip"), "conform", "--kernel", it] for it in KERNELS}
        self.commands["fuzz"] = [fuzz, str(FIRST_CASES)]
        self.commands["long"] = [fuzz, str(cases)]
        self.apart = apart
        self.seconds = {}
        for name, command in self.commands.items():
            before = sum(os.times()[2:4])
            if run(command, 0, 3600) != "passes":
                raise SystemExit(f"`{' '.join(command)}` fails with no mutant")
            self.seconds[name] = round(sum(os.times()[2:4]) - before, 1)

    def verdict(self, name: str, mutant: Mutant) -> str:
        return run(self.commands[name], mutant.number, self.seconds[name] * TIMEOUT_FACTOR)

    def verdicts(self, mutant: Mutant) -> tuple[str, str]:
        """The suite's and the fuzzer's, cheapest first. The long run is for what survives both."""
        fuzz = self.verdict("fuzz", mutant)
        suite = (
            self.verdict(mutant.kernel, mutant) if self.apart or fuzz != "fails" else "is spared"
        )
        if suite == fuzz == "passes" and (late := self.verdict("long", mutant)) != "passes":
            fuzz = f"{late} late"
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


def judged(
    tree: Tree, judge: Judge, together: list[Mutant], alone: list[Mutant]
) -> Iterator[tuple[Mutant, tuple[str, str]]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from zip(together, pool.map(judge.verdicts, together), strict=True)
    for mutant in alone:
        tree.plant_one(mutant)
        tree.build()
        yield mutant, judge.verdicts(mutant)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=250, help="mutants that compile")
    parser.add_argument("--cases", type=int, default=1000, help="of the fuzzer's long run")
    parser.add_argument("--only", default="", help="a regex that a mutant's name must match")
    parser.add_argument("--apart", action="store_true", help="run the suite on every mutant")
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
    judge = Judge(tree.build(), options.cases, options.apart)
    print(f"# CPU seconds with no mutant: {judge.seconds}\n# suite\tfuzzer\tmutant", flush=True)

    tally: Counter[tuple[str, str]] = Counter()
    for mutant, verdicts in judged(tree, judge, together, alone):
        tally[verdicts] += 1
        print(*verdicts, mutant.name, sep="\t", flush=True)
    for (suite, fuzz), count in sorted(tally.items()):
        print(f"# the suite {suite} and the fuzzer {fuzz}: {count}")


if __name__ == "__main__":
    main()

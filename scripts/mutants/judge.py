"""What kills a mutant, and how to tell whether one that survives changes any behaviour."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tree import CRATES, Mutant

KILLED, SURVIVES, WORDING, SAME = "killed", "survives", "wording", "same"

MEMORY_KIB = 4 << 20
# A run is stopped at this multiple of the CPU time that it takes with no mutant, and 2 s more.
TIMEOUT_FACTOR = 4
# The first run of the kernels' fuzzer, and the metamorphic one, have this share of the cases.
SHORT_SHARE = 10
# The witness has this many times the cases of a check, from another seed.
WITNESS_FACTOR = 10
# The suite runs in parts of this many cases, so that it can stop early.
PART = 100

KERNELS = ("reference", "optimized")
# A test of any other crate is run on the mutants of all three.
TESTED = {"compiler": ("compiler",), "optimized": KERNELS, "reference": KERNELS}


@dataclass(frozen=True)
class Ran:
    # `passes`, `fails` or `hangs`.
    result: str
    lines: list[str]
    # The mutants whose functions were called.
    reached: set[int]
    seconds: float


def run(command: list[str], mutant: int = 0, seconds: float = 3600) -> Ran:
    """The limit is on CPU time, so load changes nothing."""
    limits = f'ulimit -c 0; ulimit -v {MEMORY_KIB}; ulimit -S -t {int(seconds)}; exec "$@"'
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as marks:
        limited = ["/bin/sh", "-c", limits, "sh", *command]
        environment = {"MUTANT": str(mutant), "REACHED": marks}
        before = sum(os.times()[2:4])
        ran = subprocess.run(limited, env=environment, cwd=folder, capture_output=True, check=False)
        result = {0: "passes", -signal.SIGXCPU: "hangs"}.get(ran.returncode, "fails")
        reached = {int(mark.name) for mark in Path(marks).iterdir()}
        lines = ran.stdout.decode(errors="replace").splitlines()
        return Ran(result, lines, reached, sum(os.times()[2:4]) - before)


class Check:
    """A command, and what it does with no mutant."""

    def __init__(self, name: str, crates: tuple[str, ...], command: list[str]) -> None:
        self.name, self.crates, self.command = name, crates, command
        self.usual = run(command)
        if self.usual.result != "passes":
            raise SystemExit(f"`{shlex.join(command)}` fails with no mutant")

    def run(self, mutant: Mutant) -> Ran:
        return run(self.command, mutant.number, self.usual.seconds * TIMEOUT_FACTOR + 2)


def kit(programs: dict[str, str], cases: int, folder: Path) -> Iterator[Check]:
    whip, few = programs["whip"], str(cases // SHORT_SHARE)
    for count in few, str(cases):
        yield Check(f"fuzz of {count}", tuple(CRATES), [programs["first_divergence"], "1", count])
    rewriting = [whip, "fuzz", "--metamorphic", "--seed", "1", "--cases", few]
    yield Check("metamorphic", ("compiler",), rewriting)
    for tier in "cases", "traces", "corpus", "scale":
        suite = [whip, "conform", "--tier", tier]
        names = [line.split()[0] for line in run([*suite, "--list"]).lines]
        for at in range(0, len(names), PART):
            # A part in a folder starts sooner than one that is picked from the built-in cases.
            name, files = f"suite from {names[at]}", str(folder / f"{tier}-{at}")
            export = [*suite, *names[at : at + PART], "--export", files]
            subprocess.run(export, capture_output=True, check=True)
            part = [whip, "conform", "--jobs", "1", "--cases", files, "--kernel"]
            yield Check(name, ("optimized", "compiler"), [*part, "optimized"])
            if tier != "scale":
                yield Check(name, ("reference",), [*part, "reference"])


def tests(programs: dict[str, str]) -> Iterator[Check]:
    for name, program in programs.items():
        crate, is_test, _ = name.partition("/")
        for line in run([program, "--list", "--format=terse"]).lines if is_test else []:
            test = line.removesuffix(": test")
            crates = TESTED.get(crate, tuple(CRATES))
            yield Check(f"test {name}::{test}", crates, [program, "--exact", test])


class Judge:
    def __init__(self, programs: dict[str, str], cases: int, apart: bool) -> None:
        def by_cost(checks: Iterator[Check]) -> list[Check]:
            return sorted(checks, key=lambda check: check.usual.seconds)

        self.parts = tempfile.TemporaryDirectory()
        # The kit comes first, so that the verdicts also tell what it kills without the tests.
        self.checks = by_cost(kit(programs, cases, Path(self.parts.name))) + by_cost(tests(programs))
        many = str(cases * WITNESS_FACTOR)
        self.witnesses = [
            Check("events", KERNELS, [programs["first_divergence"], "2", many]),
            Check("outputs", ("compiler",), [programs["compiler_outputs"], "2", many]),
        ]
        self.apart = apart

    def reaching(self, mutant: Mutant, is_switched: bool) -> list[Check]:
        """Until a check calls the mutated function, it runs as it does with no mutant."""
        own = [check for check in self.checks if mutant.crate in check.crates]
        return [check for check in own if mutant.number in check.usual.reached or not is_switched]

    def kills(self, mutant: Mutant, is_switched: bool) -> str:
        """What kills it, if anything does."""
        kills: list[str] = []
        for check in self.reaching(mutant, is_switched):
            result = check.run(mutant).result
            if result != "passes":
                kills.append(f"{check.name} {result}")
            # A short run can be merely slow, so two hangs leave the next check its turn.
            if (result == "fails" or len(kills) > 2) and not self.apart:
                break
        return ", ".join(kills)

    def witnessed(self, mutant: Mutant, is_switched: bool) -> tuple[str, str]:
        """Compares a survivor with the sound build, on inputs that no check has seen."""
        witness = next(it for it in self.witnesses if mutant.crate in it.crates)
        if is_switched and mutant.number not in witness.usual.reached:
            is_called = self.reaching(mutant, is_switched)
            return SURVIVES, "the witness never calls it" if is_called else "nothing calls it"
        ran, usual = witness.run(mutant), witness.usual
        if ran.result != "passes":
            return SURVIVES, f"the witness {ran.result}"
        # The compiler's first line stands for what programs mean, and its second for all else.
        if ran.lines[:1] != usual.lines[:1]:
            return SURVIVES, "a verdict, a code or the IR differs"
        if ran.lines != usual.lines:
            return WORDING, "a message, a layout or a report differs"
        return SAME, "no output differs"

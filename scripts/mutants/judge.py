"""What kills a mutant, and how to tell whether one that survives changes any behaviour."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tree import Mutant

KILLED, SURVIVES, WORDING, SAME = "killed", "survives", "wording", "same"

MEMORY_KIB = 4 << 20
# A run is stopped at this multiple of the CPU time that it takes with no mutant.
TIMEOUT_FACTOR = 4
FIRST_CASES = 100
# The witness has this many times the cases of a check, from another seed.
WITNESS_FACTOR = 10

CHECKS = {
    "reference": ["first fuzz", "reference suite", "fuzz"],
    "optimized": ["first fuzz", "optimized suite", "fuzz"],
    "compiler": ["optimized suite", "front end", "metamorphic"],
}
WITNESSES = {"reference": "events", "optimized": "events", "compiler": "outputs"}


@dataclass(frozen=True)
class Ran:
    # `passes`, `fails` or `hangs`.
    result: str
    lines: list[bytes]
    # Whether the mutated function was called.
    reached: bool


def run(command: list[str], mutant: int, seconds: float) -> Ran:
    """The limit is on CPU time, so load changes nothing."""
    limits = f'ulimit -c 0; ulimit -v {MEMORY_KIB}; ulimit -S -t {int(seconds) + 1}; exec "$@"'
    with tempfile.TemporaryDirectory() as folder:
        mark = Path(folder) / "reached"
        limited = ["/bin/sh", "-c", limits, "sh", *command]
        environment = {"MUTANT": str(mutant), "REACHED": str(mark)}
        ran = subprocess.run(limited, env=environment, cwd=folder, capture_output=True, check=False)
        result = {0: "passes", -signal.SIGXCPU: "hangs"}.get(ran.returncode, "fails")
        return Ran(result, ran.stdout.splitlines(), mark.exists())


class Judge:
    def __init__(self, binaries: Path, crates: set[str], cases: int, apart: bool) -> None:
        # Later builds have a mutant that cannot be switched off, so this one is kept.
        self.sound = shutil.copy(binaries / "whip", binaries / "sound-whip")
        self.binaries, self.cases, self.apart = binaries, cases, apart
        self.seconds: dict[str, float] = {}
        self.usual: dict[str, Ran] = {}
        for name in sorted({it for crate in crates for it in [*CHECKS[crate], WITNESSES[crate]]}):
            before = sum(os.times()[2:4])
            self.usual[name] = run(self.command(name, 0), 0, 3600)
            if self.usual[name].result != "passes":
                raise SystemExit(f"`{shlex.join(self.command(name, 0))}` fails with no mutant")
            self.seconds[name] = round(sum(os.times()[2:4]) - before, 1)

    def command(self, name: str, mutant: int) -> list[str]:
        whip, examples = str(self.binaries / "whip"), self.binaries / "examples"
        suite = [whip, "conform", "--tier", "cases,traces,corpus,scale", "--kernel"]
        fuzz = ["fuzz", "--seed", "1", "--cases", str(self.cases)]
        diverge, many = str(examples / "first_divergence"), str(self.cases * WITNESS_FACTOR)
        # The fuzzer holds a front end to its own compiler, so only the adapter gets the mutant.
        adapter = f"MUTANT={mutant} exec {shlex.quote(whip)} adapter"
        front = ["--adapter", adapter, "--front-end", "100", "--fail-fast", "--timeout", "5m"]
        return {
            "first fuzz": [diverge, "1", str(FIRST_CASES)],
            "fuzz": [diverge, "1", str(self.cases)],
            "reference suite": [*suite, "reference"],
            "optimized suite": [*suite, "optimized"],
            "front end": ["/usr/bin/env", "MUTANT=0", str(self.sound), *fuzz, *front, "--shrink-runs", "0"],
            "metamorphic": [whip, *fuzz, "--metamorphic"],
            "events": [diverge, "2", many],
            "outputs": [str(examples / "compiler_outputs"), "2", many],
        }[name]

    def run(self, name: str, mutant: Mutant) -> Ran:
        seconds = self.seconds[name] * TIMEOUT_FACTOR
        return run(self.command(name, mutant.number), mutant.number, seconds)

    def verdict(self, mutant: Mutant) -> tuple[str, str]:
        """The verdict, and what showed it. The cheapest check comes first."""
        kills, reached = [], False
        for name in CHECKS[mutant.crate]:
            ran = self.run(name, mutant)
            reached |= ran.reached
            if ran.result != "passes":
                kills.append(f"{name} {ran.result}")
            # A short run can be merely slow, so a hang leaves the other checks their turn.
            if ran.result == "fails" and not self.apart:
                break
        return (KILLED, ", ".join(kills)) if kills else self.witnessed(mutant, reached)

    def witnessed(self, mutant: Mutant, reached: bool) -> tuple[str, str]:
        """Compares a survivor with the sound build, on inputs that no check has seen."""
        name = WITNESSES[mutant.crate]
        ran, usual = self.run(name, mutant), self.usual[name]
        if ran.result != "passes":
            return SURVIVES, f"the witness {ran.result}"
        # The compiler's first line stands for what programs mean, and its second for all else.
        if ran.lines[:1] != usual.lines[:1]:
            return SURVIVES, "a verdict, a code or the IR differs"
        if ran.lines != usual.lines:
            return WORDING, "a message, a layout or a report differs"
        if not ran.reached:
            return SURVIVES, "the witness never calls it" if reached else "nothing calls it"
        return SAME, "it is called, and no output differs"

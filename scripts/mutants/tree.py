"""A copy of the workspace, into which cargo-mutants' mutants are planted."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The folder of each crate that is mutated.
CRATES = {"reference": "reference/", "optimized": "optimized/", "compiler": "language/compiler/"}

# The tests that are built beside the command. docs/ci-owner/mutants.md lists them.
TESTS = ["compiler", "matcher", "choice", "laws", "metamorphic", "trimming"]

# Each crate gets this, so that one build can hold many mutants, and tell which are called.
SWITCH = """
#[inline]
fn mutant(number: usize) -> bool {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    // 1 for a mutant that is off and 2 for the one that is on, once its function has been called.
    static STATES: [AtomicU8; 1 << 16] = [const { AtomicU8::new(0) }; 1 << 16];
    #[cold]
    fn first_call(number: usize) {
        if let Ok(folder) = std::env::var("REACHED") {
            std::fs::File::create(format!("{folder}/{number}")).unwrap();
        }
        let is_on = std::env::var("MUTANT") == Ok(number.to_string());
        STATES[number].store(1 + u8::from(is_on), Relaxed);
    }
    if STATES[number].load(Relaxed) == 0 {
        first_call(number);
    }
    STATES[number].load(Relaxed) == 2
}

#[derive(Clone)]
enum Either<A, B> {
    Mutant(A),
    Sound(B),
}

impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Either<A, B> {
    type Item = A::Item;
    fn next(&mut self) -> Option<A::Item> {
        match self { Self::Mutant(it) => it.next(), Self::Sound(it) => it.next() }
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self { Self::Mutant(it) => it.size_hint(), Self::Sound(it) => it.size_hint() }
    }
}
"""

# A copy may break these rules of borrowing only because the original stands beside it.
BORROWING = {"E0499", "E0502", "E0503", "E0505", "E0506"}


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    span: tuple[int, int]
    replacement: str
    # The statements of its function, unless that is `const` and so cannot call the switch.
    body: tuple[int, int] | None
    # Two copies of a body that returns an `impl Trait` have two types.
    is_opaque: bool

    @property
    def crate(self) -> str:
        return next(name for name, folder in CRATES.items() if self.file.startswith(folder))

    def applied(self, source: str, within: tuple[int, int]) -> str:
        before, after = source[within[0] : self.span[0]], source[self.span[1] : within[1]]
        return f"{before} {self.replacement} {after}"

    def switched(self, source: str, body: tuple[int, int]) -> tuple[str, str]:
        """What goes before its function's body, and what goes after."""
        start, copy = f"\nif crate::mutant({self.number})", f"{{ {self.applied(source, body)} }}"
        if not self.is_opaque:
            return f"{start} {{ return {copy}; }}\n", ""
        mutant = f"{start} {{ crate::Either::Mutant({copy}) }}"
        return f"{mutant} else {{ crate::Either::Sound({{\n", "\n}) }"


@dataclass(frozen=True)
class Error:
    file: str
    line: int
    code: str


class Tree:
    def __init__(self, origin: Path, folder: Path, profile: str) -> None:
        self.folder, self.profile = folder, profile
        self.sources: dict[str, str] = {}
        # Those that are known not to compile, even alone.
        self.unviable: set[Mutant] = set()
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = set(subprocess.check_output(listing, cwd=origin, text=True).split("\0"))
        names = {name for name in names if (origin / name).is_file()}
        for copy in [path for path in folder.rglob("*") if path.is_file()]:
            if str(copy.relative_to(folder)) not in names:
                copy.unlink()
        for name in names:
            if name.startswith(tuple(CRATES.values())) and name.endswith(".rs"):
                self.sources[name] = (origin / name).read_text()
            self.write(name, (origin / name).read_bytes())

    def write(self, name: str, contents: bytes) -> None:
        """Leaves an equal file alone, so that cargo does not rebuild it."""
        path = self.folder / name
        if not path.exists() or path.read_bytes() != contents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)

    def mutants(self) -> list[Mutant]:
        packages = [f"--package=whip-{crate}" for crate in CRATES]
        command = ["cargo", "mutants", "--list", "--json", *packages]
        listed = json.loads(subprocess.check_output(command, cwd=self.folder))

        def span(entry: Any) -> tuple[int, int]:
            lines = self.sources[entry["file"]].split("\n")
            start, end = (
                sum(len(line) + 1 for line in lines[: at["line"] - 1]) + at["column"] - 1
                for at in (entry["span"]["start"], entry["span"]["end"])
            )
            return start, end

        def function(entry: Any) -> str:
            return json.dumps([entry["file"], entry["function"]])

        def is_const(entry: Any) -> bool:
            start, _ = span({"file": entry["file"], "span": entry["function"]["span"]})
            return "const fn" in self.sources[entry["file"]][start : span(entry)[0]]

        whole = [it for it in listed if it["genre"] == "FnValue" and not is_const(it)]
        bodies = {function(it): span(it) for it in whole}
        opaque = {function(it) for it in whole if "impl " in it["function"]["return_type"]}

        def mutant(number: int, entry: Any) -> Mutant:
            name, file, replacement = entry["name"], entry["file"], entry["replacement"]
            body, is_opaque = bodies.get(function(entry)), function(entry) in opaque
            return Mutant(number, name, file, span(entry), replacement, body, is_opaque)

        return [mutant(number, entry) for number, entry in enumerate(listed, 1)]

    def plant(self, switched: list[Mutant], fixed: Mutant | None = None) -> dict[Mutant, range]:
        """The `fixed` one has no switch. Gives the lines of the others' copies."""
        lines: dict[Mutant, range] = {}
        for name, source in self.sources.items():
            edits: list[tuple[tuple[int, int], str, Mutant | None]] = []
            for mutant in switched:
                if mutant.file == name and (body := mutant.body):
                    before, after = mutant.switched(source, body)
                    edits += [((body[0], body[0]), before, mutant), ((body[1], body[1]), after, None)]
            if fixed and fixed.file == name:
                edits.append((fixed.span, f" {fixed.replacement} ", None))
            planted, done = "", 0
            for (start, end), text, owner in sorted(edits, key=lambda edit: edit[0]):
                planted += source[done:start]
                if owner:
                    first = planted.count("\n") + 2
                    lines[owner] = range(first, first + text.count("\n") - 1)
                planted, done = planted + text, end
            planted += source[done:] + (SWITCH if name.endswith("/src/lib.rs") else "")
            self.write(name, planted.encode())
        return lines

    def plant_together(self, mutants: list[Mutant]) -> list[Mutant]:
        """Gives those of the mutants that compile behind a switch."""
        while True:
            lines = self.plant(mutants)
            errors = self.errors(list(CRATES))
            if errors is None:
                return [it for it in mutants if it in lines]
            pairs = [(it, error) for it in lines for error in errors if it.file == error.file]
            if not pairs:
                raise SystemExit(f"no mutant explains the errors at {errors} in {self.folder}")
            inside = [(it, error) for it, error in pairs if error.line in lines[it]]
            sure = [it for it, error in inside if not it.is_opaque and error.code not in BORROWING]
            self.unviable.update(sure)
            nearest = min(pairs, key=lambda pair: abs(lines[pair[0]].start - pair[1].line))
            blamed = {it for it, _ in inside or [nearest]}
            mutants = [it for it in mutants if it not in blamed]

    def compiles_alone(self, mutant: Mutant) -> bool:
        if mutant in self.unviable:
            return False
        self.plant([], mutant)
        return self.errors([mutant.crate]) is None

    def errors(self, crates: list[str]) -> list[Error] | None:
        """Where the crates do not compile, or None if they do."""
        packages = [f"--package=whip-{crate}" for crate in crates]
        checked = self.cargo("check", "--keep-going", "--message-format=json", *packages)
        messages = [json.loads(line).get("message") for line in checked.stdout.splitlines()]
        errors = [
            Error(span["file_name"], span["line_start"], (it["code"] or {}).get("code", ""))
            for it in messages
            if it and it["level"] == "error"
            for span in it["spans"]
        ]
        return errors if checked.returncode else None

    def build(self) -> dict[str, str]:
        """Gives the path of each program. A test's name is `CRATE/NAME`."""
        targets = ["--bin=whip", "--example=first_divergence", "--example=compiler_outputs"]
        targets += [f"--test={name}" for name in TESTS]
        built = self.cargo("build", "--workspace", "--message-format=json-render-diagnostics", *targets)
        if built.returncode:
            raise SystemExit(built.stderr)
        programs = {}
        for made in map(json.loads, built.stdout.splitlines()):
            if made.get("executable"):
                is_test = made["target"]["kind"] == ["test"]
                crate = Path(made["manifest_path"]).parent.name + "/" if is_test else ""
                programs[crate + made["target"]["name"]] = made["executable"]
        return programs

    def cargo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        target = f"--target-dir={self.folder.with_name('target')}"
        command = ["cargo", *arguments, f"--profile={self.profile}", target]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

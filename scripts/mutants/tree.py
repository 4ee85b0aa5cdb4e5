"""A copy of the workspace, into which cargo-mutants' mutants are planted."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The folder of each crate that is mutated.
CRATES = {"reference": "reference/", "optimized": "optimized/", "compiler": "language/compiler/"}

# Each crate gets this, so that one build can hold many mutants, and tell which are called.
SWITCH = """
fn mutant(number: usize) -> bool {
    static CHOSEN: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("MUTANT").map_or(0, |it| it.parse().unwrap()));
    static NOTED: std::sync::Once = std::sync::Once::new();
    if *CHOSEN == number {
        NOTED.call_once(|| drop(std::env::var("REACHED").map(std::fs::File::create)));
    }
    *CHOSEN == number
}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    span: tuple[int, int]
    replacement: str
    # The statements of its function, unless that is `const` and so cannot call the switch.
    body: tuple[int, int] | None
    # Whether a copy of them can stand beside the original.
    is_copyable: bool

    @property
    def crate(self) -> str:
        return next(name for name, folder in CRATES.items() if self.file.startswith(folder))

    def applied(self, source: str, within: tuple[int, int]) -> str:
        before, after = source[within[0] : self.span[0]], source[self.span[1] : within[1]]
        return f"{before} {self.replacement} {after}"


class Tree:
    def __init__(self, origin: Path, folder: Path, profile: str) -> None:
        self.folder, self.profile = folder, profile
        self.sources: dict[str, str] = {}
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
        # Two copies of a closure have two types, so they cannot both be an `impl Trait`.
        copyable = {function(it) for it in whole if "impl " not in it["function"]["return_type"]}

        def mutant(number: int, entry: Any) -> Mutant:
            name, file, replacement = entry["name"], entry["file"], entry["replacement"]
            body, is_copyable = bodies.get(function(entry)), function(entry) in copyable
            return Mutant(number, name, file, span(entry), replacement, body, is_copyable)

        return [mutant(number, entry) for number, entry in enumerate(listed, 1)]

    def write_source(self, name: str, source: str) -> None:
        self.write(name, (source + (SWITCH if name.endswith("/src/lib.rs") else "")).encode())

    def plant_one(self, mutant: Mutant) -> None:
        for name, source in self.sources.items():
            planted = source
            if name == mutant.file:
                start = mutant.body[0] if mutant.body else 0
                call = f"crate::mutant({mutant.number});" if mutant.body else ""
                planted = source[:start] + call + mutant.applied(source, (start, len(source)))
            self.write_source(name, planted)

    def plant_together(self, mutants: list[Mutant]) -> list[Mutant]:
        """Starts each function with its mutated copies. Gives the mutants that compile so."""
        while True:
            lines: dict[tuple[str, int], Mutant] = {}
            for name, source in self.sources.items():
                planted, done = "", 0
                own = [(it.body, it) for it in mutants if it.file == name and it.body]
                own = [(body, it) for body, it in own if it.is_copyable]
                for body, mutant in sorted(own, key=lambda pair: pair[0]):
                    planted += source[done : body[0]] + "\n"
                    copy = mutant.applied(source, body)
                    copy = f"if crate::mutant({mutant.number}) {{ return {{ {copy} }}; }}\n"
                    first = planted.count("\n") + 1
                    lines |= {(name, first + n): mutant for n in range(copy.count("\n"))}
                    planted, done = planted + copy, body[0]
                self.write_source(name, planted + source[done:])
            errors = self.errors(list(CRATES))
            if errors is None:
                return list(set(lines.values()))
            blamed = {lines[place] for place in errors if place in lines}
            if not blamed:
                raise SystemExit(f"no mutant explains the errors at {errors} in {self.folder}")
            mutants = [it for it in mutants if it not in blamed]

    def errors(self, crates: list[str]) -> list[tuple[str, int]] | None:
        """The files and lines at which the crates do not compile, or None if they do."""
        packages = [f"--package=whip-{crate}" for crate in crates]
        checked = self.cargo("check", "--keep-going", "--message-format=json", *packages)
        messages = [json.loads(line).get("message") for line in checked.stdout.splitlines()]
        spans = [span for it in messages if it and it["level"] == "error" for span in it["spans"]]
        return [(it["file_name"], it["line_start"]) for it in spans] if checked.returncode else None

    def build(self) -> Path:
        """Gives the folder of the binaries."""
        examples = ["--example=first_divergence", "--example=compiler_outputs"]
        built = self.cargo("build", "--workspace", "--bin=whip", *examples)
        if built.returncode:
            raise SystemExit(built.stderr)
        return self.folder.with_name("target") / ("debug" if self.profile == "dev" else self.profile)

    def cargo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        target = f"--target-dir={self.folder.with_name('target')}"
        command = ["cargo", *arguments, f"--profile={self.profile}", target]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

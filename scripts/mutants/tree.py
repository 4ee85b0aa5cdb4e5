"""A copy of the workspace, into which cargo-mutants' mutants are planted."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = ["reference", "optimized"]

# Each kernel gets this, so that one build can hold many mutants.
SWITCH = """
fn mutant() -> usize {
    static CHOSEN: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var("MUTANT").map_or(0, |it| it.parse().unwrap()));
    *CHOSEN
}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    span: tuple[int, int]
    replacement: str
    # The statements of its function, if a copy of them can stand beside the original.
    body: tuple[int, int] | None

    @property
    def kernel(self) -> str:
        return self.file.split("/")[0]

    def applied(self, source: str, within: tuple[int, int]) -> str:
        before, after = source[within[0] : self.span[0]], source[self.span[1] : within[1]]
        return f"{before} {self.replacement} {after}"


class Tree:
    def __init__(self, origin: Path, folder: Path) -> None:
        self.folder = folder
        self.sources: dict[str, str] = {}
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = set(subprocess.check_output(listing, cwd=origin, text=True).split("\0"))
        names = {name for name in names if (origin / name).is_file()}
        for copy in [path for path in folder.rglob("*") if path.is_file()]:
            if str(copy.relative_to(folder)) not in names:
                copy.unlink()
        for name in names:
            if name.split("/")[0] in KERNELS and name.endswith(".rs"):
                self.sources[name] = (origin / name).read_text()
            self.write(name, (origin / name).read_bytes())

    def write(self, name: str, contents: bytes) -> None:
        """Leaves an equal file alone, so that cargo does not rebuild it."""
        path = self.folder / name
        if not path.exists() or path.read_bytes() != contents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)

    def mutants(self) -> list[Mutant]:
        packages = [f"--package=whip-{kernel}" for kernel in KERNELS]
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

        # Two copies of a closure have two types, so they cannot both be an `impl Trait`.
        bodies = {
            function(it): span(it)
            for it in listed
            if it["genre"] == "FnValue" and "impl " not in it["function"]["return_type"]
        }
        return [
            Mutant(n, it["name"], it["file"], span(it), it["replacement"], bodies.get(function(it)))
            for n, it in enumerate(listed, 1)
        ]

    def plant_one(self, mutant: Mutant) -> None:
        for name, source in self.sources.items():
            planted = mutant.applied(source, (0, len(source))) if name == mutant.file else source
            self.write(name, planted.encode())

    def plant_together(self, mutants: list[Mutant]) -> list[Mutant]:
        """Starts each function with its mutated copies. Gives the mutants that compile so."""
        while True:
            lines: dict[tuple[str, int], Mutant] = {}
            for name, source in self.sources.items():
                planted, done = "", 0
                own = [(it.body, it) for it in mutants if it.file == name and it.body]
                for body, mutant in sorted(own, key=lambda pair: pair[0]):
                    planted += source[done : body[0]] + "\n"
                    copy = mutant.applied(source, body)
                    copy = f"if crate::mutant() == {mutant.number} {{ return {{ {copy} }}; }}\n"
                    first = planted.count("\n") + 1
                    lines |= {(name, first + n): mutant for n in range(copy.count("\n"))}
                    planted, done = planted + copy, body[0]
                switch = SWITCH if name.endswith("/src/lib.rs") else ""
                self.write(name, (planted + source[done:] + switch).encode())
            errors = self.errors(KERNELS)
            if errors is None:
                return list(set(lines.values()))
            blamed = {lines[place] for place in errors if place in lines}
            if not blamed:
                raise SystemExit(f"no mutant explains the errors at {errors} in {self.folder}")
            mutants = [it for it in mutants if it not in blamed]

    def errors(self, kernels: list[str]) -> list[tuple[str, int]] | None:
        """The files and lines at which the kernels do not compile, or None if they do."""
        packages = [f"--package=whip-{kernel}" for kernel in kernels]
        checked = self.cargo("check", "--keep-going", "--message-format=json", *packages)
        messages = [json.loads(line).get("message") for line in checked.stdout.splitlines()]
        spans = [span for it in messages if it and it["level"] == "error" for span in it["spans"]]
        return [(it["file_name"], it["line_start"]) for it in spans] if checked.returncode else None

    def build(self) -> Path:
        """Gives the folder of the binaries."""
        packages = ["--package=whip-cli", "--package=whip-fuzz"]
        built = self.cargo("build", *packages, "--bin=whip", "--example=first_divergence")
        if built.returncode:
            raise SystemExit(built.stderr)
        return self.folder.with_name("target") / "mutants"

    def cargo(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        target = f"--target-dir={self.folder.with_name('target')}"
        command = ["cargo", *arguments, "--profile=mutants", target]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

"""Holds the protocol's schema against real traffic. Usage: check_schema.py WHIP"""

import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

EXAMPLE = Path(__file__).parents[3] / "adapters" / "python" / "adapter.py"

# Enough to meet each construct more than once; the validator is slow.
LINES_WITH_ONE_PART = 2

BAD_LINES = {
    "request": [
        '{"command": "leap"}',
        '{"command": "step", "now": 0}',
        '{"command": "step", "now": 0, "limit": -1}',
        '{"command": "load", "program": {"ir_version": 1}}',
        '{"loaded": true}',
    ],
    "answer": [
        '{"protocol": 1, "name": "n", "features": ["jions"]}',
        '{"events": []}',
        '{"events": [{"comitted": {}}], "reply": "done"}',
        '{"events": [{"withdrawn": {"key": "k", "fact": "1"}}], "reply": "done"}',
        '{"events": [], "reply": {"stepped": {}}}',
        '{"refusal": "diverged"}',
    ],
    "expression": ['{"field": [{"fact": 0}]}', '{"not": {"fact": "a"}}', '{"fact": 0, "row": 0}'],
}


def traffic(whip: str, adapter: list[str]) -> dict[str, list[Any]]:
    """Every line of a run of the suite and of the fuzzer, which the adapter must pass."""
    with tempfile.TemporaryDirectory() as folder:
        recorded = f"tee -a request | {shlex.join(adapter)} | tee -a answer"
        for run in (["conform"], ["fuzz", "--seed", "1", "--cases", "64"]):
            command = [whip, *run, "--jobs", "1", "--timeout", "10m", "--adapter", recorded]
            subprocess.run(command, cwd=folder, check=True)
        lines = {side: Path(folder, side).read_bytes() for side in ("request", "answer")}
        return {side: list(map(json.loads, text.splitlines())) for side, text in lines.items()}


def words(document: Any) -> set[str]:
    """Its keys and its strings."""
    if isinstance(document, dict):
        return set(document).union(*map(words, document.values()))
    if isinstance(document, list):
        return set().union(*map(words, document))
    return {document} if isinstance(document, str) else set()


def parts(document: Any, vocabulary: set[str], keys: tuple[str, ...] = ()) -> set[tuple[str, ...]]:
    """The last three keys above each node, and its kind. A key that the schema lacks counts too."""
    found = {(*keys, type(document).__name__)}
    if isinstance(document, dict):
        return found.union(*(parts(it, vocabulary, (*keys[-2:], k)) for k, it in document.items()))
    if isinstance(document, list):
        return found.union(*(parts(item, vocabulary, keys) for item in document))
    return found | {(*keys, word) for word in words(document) & vocabulary}


def choices(definition: Any) -> set[str]:
    """The names of a definition's variants."""
    if "oneOf" in definition:
        return {name for it in definition["oneOf"] for name in it["properties"]["command"]["enum"]}
    forms = definition.get("anyOf", [definition])
    return {name for form in forms for name in form.get("enum") or form["properties"]}


def check_durations(whip: str, value: Draft202012Validator) -> None:
    """The schema takes just the spellings that `whip adapter` reads."""
    parts = ["", "T", "0Y", "0M", "0w", "1W", "1Y", "2D", "0.5D", "3h", "1,5H", "4M", "1.5M", "5S"]
    texts = {"P" + "".join(chosen) for chosen in itertools.product(parts, repeat=4)}
    texts |= {"", "-P1D", "+p1dt2s", "P-1D", "PT.5S", "PT1.S", "PT0.123456789S", "PT0.1234567891S"}
    inputs = [{"in": [{"$duration": text}]} for text in sorted(texts)]
    start = {"command": "start", "instance": "i", "version": "v"}
    lines = "".join(json.dumps({**start, "input": it}) + "\n" for it in inputs)
    answers = subprocess.check_output([whip, "adapter"], input=lines, text=True).splitlines()
    for given, answer in zip(inputs, answers, strict=True):
        if value.is_valid(given) == ("malformed $duration" in answer):
            sys.exit(f"the schema and whip disagree on {given}: {answer}")


def main(whip: str) -> None:
    schema = json.loads(subprocess.check_output([whip, "adapter", "--schema"]))
    Draft202012Validator.check_schema(schema)
    definitions, vocabulary = schema["$defs"], words(schema)

    def validator(name: str) -> Draft202012Validator:
        return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions})

    seen: Counter[tuple[str, ...]] = Counter()
    ours = traffic(whip, [whip, "adapter"])
    example = traffic(whip, [sys.executable, str(EXAMPLE)])
    for side, lines in [*ours.items(), ("answer", example["answer"])]:
        for line in lines:
            found = parts(line, vocabulary, (side,))
            seen.update(found)
            if any(seen[part] <= LINES_WITH_ONE_PART for part in found):
                validator(side).validate(line)
    for name in ("request", "event", "reply", "statement", "trigger", "expression", "type"):
        if unseen := choices(definitions[name]).difference(*seen):
            sys.exit(f"the traffic has no {name} {sorted(unseen)}")
    for name, bad_lines in BAD_LINES.items():
        for bad in bad_lines:
            if validator(name).is_valid(json.loads(bad)):
                sys.exit(f"the schema takes the {name} {bad}")
    check_durations(whip, validator("value"))
    print(f"the schema takes {len(seen)} kinds of node, and refuses the bad ones")


main(str(Path(sys.argv[1]).resolve()))

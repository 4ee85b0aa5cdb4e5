"""The example adapter, with the porting bugs that its arguments name."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "adapters" / "python"))

# Each is a module, a piece of its text, and what takes the place of that.
BUGS = {
    "strict-order": ("values", ' or name.endswith("or_equal") and left == right', ""),
    "floor-division": ("values", "int and left % right == 0", "int"),
    "subtracts-backwards": ("values", "operator.sub", "lambda left, right: right - left"),
    "null-equals-nothing": ("values", "equal(left, right) ==", "(left == right != None) =="),
    "or-is-and": ("expressions", "any(map(self.truth", "all(map(self.truth"),
    "counts-to-one": ("expressions", "len(self.select(query))", "len(self.select(query)[:1])"),
    "python-text": ("expressions", "else compact(value)", "else str(value)"),
    "keeps-duplicates": ("commits", "if not any(equal(", "if True or any(equal("),
    "last-arm": ("commits", "for it in arms if", "for it in arms[::-1] if"),
    "last-rule-first": ("stepping", '["rules"]:', '["rules"][::-1]:'),
}


def load(name: str) -> None:
    text = Path(sys.path[0], f"{name}.py").read_text()
    for module, right, wrong in (BUGS[bug] for bug in sys.argv[1:]):
        if module == name:
            assert right in text, right
            text = text.replace(right, wrong)
    sys.modules[name] = type(sys)(name)
    exec(text, sys.modules[name].__dict__)  # noqa: S102


for each in ("values", "expressions", "commits", "stepping", "adapter"):
    load(each)
sys.modules["adapter"].main()

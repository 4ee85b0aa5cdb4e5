"""Values: equality, order, arithmetic, text and types. They are kept as `json` reads them."""

import json
import math
import operator
from decimal import Decimal
from typing import Any

Json = Any

INTS = range(-(2**63), 2**63)
VALUE_BYTES = 16 << 20
NESTING = 128


class Fault(Exception):
    """An evaluation error. Its argument is its form in the event `discarded`."""


def variant(node: Json) -> tuple[str, Json]:
    """The IR writes a choice as `"name"` or as `{"name": details}`."""
    return (node, None) if isinstance(node, str) else next(iter(node.items()))


def present(fields: dict[str, Json]) -> Json:
    """An object holds no null."""
    return {name: value for name, value in fields.items() if value is not None}


def read(value: Json) -> Json:
    """On the wire, a key that starts with `$` has a second one."""
    if isinstance(value, dict):
        return present({key.removeprefix("$"): read(item) for key, item in value.items()})
    return [read(item) for item in value] if isinstance(value, list) else value


def written(value: Json) -> Json:
    if isinstance(value, dict):
        return {"$" * key.startswith("$") + key: written(item) for key, item in value.items()}
    return [written(item) for item in value] if isinstance(value, list) else value


def is_number(value: Json) -> bool:
    return type(value) in (int, float)


def equal(left: Json, right: Json) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    # To Python, True is 1.
    return bool(is_number(left) == is_number(right) and left == right)


def compare(name: str, left: Json, right: Json) -> bool:
    if name in ("equal", "not_equal"):
        return equal(left, right) == (name == "equal")
    if left is None or right is None:
        return False
    if not (is_number(left) and is_number(right) or type(left) is type(right) is str):
        raise Fault("wrong_operand")
    is_beyond = left < right if name.startswith("less") else left > right
    return bool(is_beyond or name.endswith("or_equal") and left == right)


def arithmetic(name: str, left: Json, right: Json) -> Json:
    if not (is_number(left) and is_number(right)):
        raise Fault("wrong_operand")
    if name != "divide":
        operation = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
        result = operation[name](left, right)
    elif right == 0:
        raise Fault("division_by_zero")
    elif type(left) is type(right) is int and left % right == 0:
        result = left // right
    else:
        result = float(left) / float(right)
    if not (result in INTS if isinstance(result, int) else math.isfinite(result)):
        raise Fault("overflow")
    return result


def compact(value: Json) -> str:
    """A value as a template writes it."""
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{compact(key)}:{compact(value[key])}" for key in sorted(value)) + "}"
        )
    if isinstance(value, list):
        return "[" + ",".join(map(compact, value)) + "]"
    if isinstance(value, float) and 0 < abs(value) < 1e-4:
        return format(Decimal(repr(value)), "f" if abs(value) >= 1e-5 else "e")
    return json.dumps(value, ensure_ascii=False)


def limited(value: Json) -> Json:
    size, pending = 0, [(value, 0)]
    while pending:
        part, depth = pending.pop()
        size += 8 + (len(part.encode()) if isinstance(part, str) else 0)
        if isinstance(part, dict):
            size += sum(len(key.encode()) for key in part)
            part = list(part.values())
        if size > VALUE_BYTES or isinstance(part, list) and depth == NESTING:
            raise Fault("too_large")
        pending += [(item, depth + 1) for item in part] if isinstance(part, list) else []
    return value


def fit(program: Json, value: Json, type_: Json) -> Json:
    """The value in its type's form."""
    match variant(type_), value:
        case (
            (("json", _), _) | (("null", _), None) | (("bool", _), bool()) | (("string", _), str())
        ):
            return value
        case ("int", _), _ if is_number(value) and value == int(value) and int(value) in INTS:
            return int(value)
        case ("float", _), _ if is_number(value):
            return value + 0.0
        case ("literal", text), str() if value == text:
            return value
        case ("class", name), dict():
            return fit_fields(program, value, program["classes"][name]["fields"])
        case ("array", item), list():
            return [fit_inside(program, each, item) for each in value]
        case ("map", item), dict():
            return {key: fit_inside(program, each, item) for key, each in value.items()}
        case ("enum", name), _:
            for each in program["enums"][name]:
                if each["fields"] is None and value == each["name"]:
                    return value
                if each["fields"] is not None and field(value, "variant") == each["name"]:
                    fields = [{"name": "variant", "type": "string"}, *each["fields"]]
                    return fit_fields(program, value, fields, names_culprit=False)
        case ("union", members), _:
            for member in members:
                try:
                    return fit(program, value, member)
                except Fault:
                    continue
    raise misfit(None)


def fit_inside(program: Json, value: Json, type_: Json, culprit: str | None = None) -> Json:
    """Only the outermost class names the field that does not fit."""
    try:
        return fit(program, value, type_)
    except Fault:
        raise misfit(culprit) from None


def fit_fields(program: Json, value: Json, fields: Json, names_culprit: bool = True) -> Json:
    fitted = {}
    for each in fields:
        name, when = each["name"], each.get("when")
        if name in value or not when or value.get(when["field"]) == when["literal"]:
            culprit = name if names_culprit else None
            fitted[name] = fit_inside(program, value.get(name), each["type"], culprit)
    if value.keys() - fitted.keys():
        raise misfit(None)
    return present(fitted)


def misfit(culprit: str | None) -> Fault:
    return Fault({"invalid_payload": {"field": culprit}})


def field(value: Json, name: str) -> Json:
    return value.get(name) if isinstance(value, dict) else None

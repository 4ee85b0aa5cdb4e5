"""Evaluation."""

from dataclasses import dataclass

from state import Firing, State
from values import (
    VALUE_BYTES,
    Fault,
    Json,
    arithmetic,
    compact,
    compare,
    equal,
    field,
    fit,
    limited,
    present,
    read,
    variant,
)


@dataclass
class Scope:
    """What the positions in an expression refer to."""

    state: State
    firing: Firing
    rows: tuple[Json, ...] = ()

    def holds(self, guard: Json) -> bool:
        try:
            return self.value(guard) is True
        except Fault:
            return False

    def value(self, expression: Json) -> Json:
        match variant(expression):
            case "constant", constant:
                return read(constant)
            case "fact", pattern:
                return self.firing.facts[pattern]["value"]
            case "row", depth:
                return self.rows[depth]
            case "outcome", block:
                return self.firing.outcomes.get(block)
            case "field", [owner, name]:
                return field(self.value(owner), name)
            case "array", items:
                return [self.value(item) for item in items]
            case "object", fields:
                return present({name: self.value(item) for name, item in fields})
            case "template", parts:
                return self.template(parts)
            case "not", operand:
                return not self.truth(operand)
            case "and", operands:
                return all(map(self.truth, operands))
            case "or", operands:
                return any(map(self.truth, operands))
            case "arithmetic", [name, left, right]:
                return arithmetic(name, self.value(left), self.value(right))
            case "compare", [name, left, right]:
                return compare(name, self.value(left), self.value(right))
            case "index" | "in" as name, [left, right]:
                return collection(name, self.value(left), self.value(right))
            case "length", operand:
                return collection("length", self.value(operand), None)
            case "count", query:
                return len(self.select(query))
            case "available", operand:
                name, agent = self.agent(operand)
                return len(self.state.turns(name)) < agent["capacity"]
            case "fit", [operand, type_]:
                return self.fitted(operand, type_)
        raise NotImplementedError(expression)

    def truth(self, operand: Json) -> bool:
        if not isinstance(value := self.value(operand), bool):
            raise Fault("wrong_operand")
        return value

    def fitted(self, operand: Json, type_: Json) -> Json:
        return fit(self.state.program, limited(self.value(operand)), type_)

    def template(self, parts: Json) -> str:
        text = ""
        for value in map(self.value, parts):
            text += value if isinstance(value, str) else compact(value)
            if len(text.encode()) > VALUE_BYTES:
                raise Fault("too_large")
        return text

    def agent(self, operand: Json) -> tuple[str, Json]:
        name, agents = self.value(operand), self.state.program["agents"]
        if not isinstance(name, str) or name not in agents:
            raise Fault("wrong_operand")
        return name, agents[name]

    def select(self, query: Json) -> list[Json]:
        source, name = variant(query["source"])
        if source == "facts":
            rows = [fact["value"] for fact in self.state.named(name)]
        else:
            rows = [
                present({"kind": name, "status": it.status, "target": it.target})
                | present({"profile": field(it.agent, "profile")})
                for it in self.state.effects
                if it.request["kind"] == name
            ]
        if query["filter"] is None:
            return rows
        scopes = (Scope(self.state, self.firing, (*self.rows, row)) for row in rows)
        return [scope.rows[-1] for scope in scopes if scope.holds(query["filter"])]


def collection(name: str, left: Json, right: Json) -> Json:
    match name, left, right:
        case ("index", None, _) | ("index", dict(), None | str()):
            return field(left, right)
        case "in", _, None | dict():
            return isinstance(left, str) and field(right, left) is not None
        case "in", _, list():
            return any(equal(left, item) for item in right)
        case "length", None | list() | dict() | str(), _:
            return len(left or "")
    raise Fault("wrong_operand")

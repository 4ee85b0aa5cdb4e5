"""The commands that bring facts from outside, and `assert`."""

from expressions import Scope
from state import Firing, Refusal, State
from values import Fault, Json, equal, fit_fields, limited, read, variant


def fitted(state: State, given: Json, fields: Json) -> Json:
    try:
        if isinstance(given, dict):
            return fit_fields(state.program, limited(read(given)), fields)
    except Fault:
        pass
    raise Refusal("invalid_value")


def start(state: State, command: Json) -> None:
    given = fitted(state, command["input"], state.program["inputs"])
    state.instance = command["instance"]
    created = {"instance": state.instance, "version": command["version"]}
    state.events += [{"created": created}, {"started": {"input": given}}]
    for contract in state.program["inputs"]:
        (kind, name), value = variant(contract["type"]), given.get(contract["name"])
        if kind == "class" and not any(equal(it["value"], value) for it in state.named(name)):
            state.derive(name, value, {"input": contract["name"]})


def admit(state: State, command: Json) -> None:
    state.require_unfinished()
    key, name, classes = command["key"], command["class"], state.program["classes"]
    old = state.admitted.get(key)
    if old and key not in state.withdrawn:
        return
    if name not in classes or old and old["name"] != name:
        raise Refusal("invalid_value")
    value = fitted(state, command["value"], classes[name]["fields"])
    new = state.admitted[key] = state.derive(name, value, {"admitted": key})
    if old:
        state.withdrawn.remove(key)
        state.fired = {
            (rule, tuple(new["id"] if fact == old["id"] else fact for fact in facts))
            for rule, facts in state.fired
        }


def withdraw(state: State, command: Json) -> None:
    state.require_unfinished()
    fact = state.admitted.get(command["key"])
    if fact and state.facts.pop(fact["id"], None):
        state.withdrawn.add(command["key"])
        state.events.append({"withdrawn": {"key": command["key"], "fact": fact["id"]}})


def check_assertions(state: State, _: Json) -> Json:
    scope = Scope(state, Firing(0, None, []))
    verdicts = [scope.holds(it["condition"]) for it in state.program["assertions"]]
    failed = (position for position, holds in enumerate(verdicts) if not holds)
    state.events += [{"assertion_failed": {"assertion": position}} for position in failed]
    return {"asserted": verdicts}

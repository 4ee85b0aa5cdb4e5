"""The command `step`. Within a rule any order is allowed, and this one takes the newest first."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from commits import commit
from expressions import Scope
from state import Effect, Firing, State
from values import Json, present, variant

# Whether the move counts against the step's limit, and how to make it.
Move = tuple[bool, Callable[[], None]]

PREDICATES = {
    "completed": "succeeds",
    "failed": "fails",
    "timed_out": "times_out",
    "cancelled": "cancelled",
}


def step(state: State, command: Json) -> Json:
    left = command["limit"]
    while not state.finished and (move := next(moves(state), None)):
        counts, make = move
        if counts and left == 0:
            return {"stepped": {"at_rest": False}}
        left -= counts
        make()
    return {"stepped": {"at_rest": True}}


def moves(state: State) -> Iterator[Move]:
    for rule in state.program["rules"]:
        for firing in reversed(state.firings):
            if firing.rule is rule:
                yield from continuations(state, firing)
        candidates = (reversed(state.named(pattern["fact"])) for pattern in rule["patterns"])
        for facts in product(*candidates):
            firing = Firing(state.last_firing + 1, rule, list(facts))
            guards = map(Scope(state, firing).holds, rule["guards"])
            if identity(firing) not in state.fired and all(guards):
                yield not rule.get("table"), partial(fire, state, firing)


def identity(firing: Firing) -> tuple[str, tuple[int, ...]]:
    return firing.rule["name"], tuple(fact["id"] for fact in firing.facts)


def fire(state: State, firing: Firing) -> None:
    state.last_firing += 1
    state.fired.add(identity(firing))
    commit(state, firing, 0, firing.rule["body"])
    if firing.effects:
        state.firings.append(firing)


def continuations(state: State, firing: Firing) -> Iterator[Move]:
    triggers = list(triggers_in(firing.rule["body"]))
    unmatched = [
        effect
        for effect in firing.effects.values()
        if effect.outcome and effect.status != "completed"
        if not any(takes(trigger, effect) for trigger in triggers)
    ]
    for block, inner in firing.armed.items():
        kind, after = variant(inner["trigger"])
        effect = firing.effect_at(after["sites"]) if kind == "outcome" else None
        if takes(inner["trigger"], effect) if effect else kind == "unhandled_failure" and unmatched:
            yield False, partial(resume, state, firing, block, effect)
    for effect in [] if "unhandled_failure" in triggers else unmatched:
        if effect.status != "cancelled" and effect.request["binding"] and not effect.reported:
            yield False, partial(report, state, firing, effect)


def triggers_in(body: Json) -> Iterator[Json]:
    for kind, details in map(variant, body):
        if kind == "await":
            yield details["trigger"]
        for inner in {"await": [details], "branch": details}.get(kind, []):
            yield from triggers_in(inner["body"])


def takes(trigger: Json, effect: Effect) -> bool:
    kind, after = variant(trigger)
    if kind != "outcome" or not effect.outcome or effect.request["site"] not in after["sites"]:
        return False
    return after["predicate"] in ("completes", PREDICATES[effect.status])


def resume(state: State, firing: Firing, block: int, effect: Effect | None) -> None:
    if effect:
        firing.outcomes[block] = present(effect.outcome) | {
            "tag": effect.status.title().replace("_", "")
        }
    commit(state, firing, block, firing.armed.pop(block)["body"])


def report(state: State, firing: Firing, effect: Effect) -> None:
    effect.reported, state.finished = True, not state.program["service"]
    failure = {"effect": effect.id, "rule": firing.rule["name"], "status": effect.status}
    name = "auto_failed" if state.finished else "failure_reported"
    state.events.append({name: failure | {"binding": effect.request["binding"]}})

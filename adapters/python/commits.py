"""One block, evaluated against the state before it, and applied whole or not at all."""

import effects
from expressions import Scope
from state import Effect, Firing, State
from values import Fault, Json, equal, limited, variant


def commit(state: State, firing: Firing, block_id: int, body: Json) -> None:
    facts = [fact["id"] for fact in firing.facts]
    block = {"firing": firing.id, "rule": firing.rule["name"], "facts": facts, "id": block_id}
    draft = Draft(state, firing)
    try:
        draft.run(body)
    except Fault as fault:
        discarded = {"block": block, "subject": draft.subject, "fault": fault.args[0]}
        state.events.append({"discarded": discarded})
    else:
        draft.apply(block)


class Draft:
    def __init__(self, state: State, firing: Firing) -> None:
        self.state, self.firing, self.scope = state, firing, Scope(state, firing)
        self.contents: list[tuple[str, Json]] = []
        self.consumed: dict[int, Json] = {}
        self.requested: list[tuple[Effect, Json]] = []
        self.armed: dict[int, Json] = {}
        self.cancelled: list[list[int]] = []
        self.terminal: Json = None
        # What the statement being evaluated is about, in case it faults.
        self.subject = ""

    def run(self, body: Json) -> None:
        for statement in body:
            match variant(statement):
                case "record", {"class": name, "fields": fields}:
                    self.subject = name
                    value = self.scope.fitted({"object": fields}, {"class": name})
                    self.contents.append((name, value))
                case "consume", pattern:
                    fact = self.firing.facts[pattern]
                    self.consumed[fact["id"]] = fact
                case "request", request:
                    self.request(request)
                case "cancel", sites:
                    self.cancelled.append(sites)
                case "await", inner:
                    self.armed[inner["block"]] = inner
                case "branch", arms:
                    self.run(next((it["body"] for it in arms if self.scope.holds(it["guard"])), []))
                case "terminal", terminal:
                    self.end(terminal)
                case _:
                    raise NotImplementedError(statement)

    def request(self, request: Json) -> None:
        self.subject = request["kind"]
        (kind, target), agent = variant(request["target"]), None
        if kind == "agent":
            target, agent = self.scope.agent(target)
        ordinal = len(self.state.effects) + len(self.requested) + 1
        # Any key will do that no other effect has. With no timelines, the ordinal is enough.
        effect = Effect(ordinal, f"{self.state.instance}-{ordinal}", request, target, agent)
        self.requested.append((effect, limited(self.scope.value(request["input"]))))

    def end(self, terminal: Json) -> None:
        self.subject = terminal["name"]
        contracts = self.state.program[
            "outputs" if terminal["ending"] == "complete" else "failures"
        ]
        type_ = next(it["type"] for it in contracts if it["name"] == terminal["name"])
        payload = self.scope.fitted(terminal["payload"], type_)
        self.terminal = self.terminal or terminal | {"payload": payload}

    def apply(self, block: Json) -> None:
        state, firing = self.state, self.firing
        recorded, consumed, requested = [], [], []
        for name, value in self.contents:
            if not any(equal(fact["value"], value) for fact in state.named(name)):
                recorded.append(state.add(name, value))
        for ordinal, fact in self.consumed.items():
            is_kept = any(n == fact["name"] and equal(v, fact["value"]) for n, v in self.contents)
            if not is_kept and state.facts.pop(ordinal, None):
                consumed.append(ordinal)
        for effect, value in self.requested:
            state.effects.append(effect)
            firing.effects[effect.request["site"]] = effect
            own = {"id": effect.id, "key": effect.key, "target": effect.target, "input": value}
            requested.append(own | {name: effect.request[name] for name in ("site", "kind")})
        firing.armed |= self.armed
        changes = {"recorded": recorded, "consumed": consumed, "requested": requested}
        state.events.append({"committed": {"block": block, **changes, "terminal": self.terminal}})
        for sites in self.cancelled:
            effects.cancel(state, firing.effect_at(sites))
        if self.terminal:
            state.finished = True
            state.events.append({"ended": {"rule": block["rule"], "terminal": self.terminal}})

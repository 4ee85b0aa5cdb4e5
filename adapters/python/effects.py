"""The commands about an effect: `claim`, `block` and `settle`."""

from state import Effect, Refusal, State
from values import Fault, Json, fit, limited, present, read


def find(state: State, command: Json) -> Effect:
    if not 1 <= (ordinal := int(command["effect"])) <= len(state.effects):
        raise Refusal("unknown_effect")
    return state.effects[ordinal - 1]


def waiting(state: State, command: Json) -> Effect:
    state.require_unfinished()
    effect = find(state, command)
    if effect.status == "running" or effect.outcome:
        raise Refusal("not_waiting")
    return effect


def claim(state: State, command: Json) -> Json:
    effect = waiting(state, command)
    running = sum(turn.status == "running" for turn in state.turns(effect.target))
    if effect.agent and running >= effect.agent["capacity"]:
        raise Refusal("at_capacity")
    effect.status, effect.attempts = "running", effect.attempts + 1
    run = {name: command[name] for name in ("effect", "provider", "worker")}
    state.events.append({"run_started": run | {"attempt": effect.attempts}})
    return {"claimed": {"attempt": effect.attempts}}


def block(state: State, command: Json) -> None:
    effect, obstacle = waiting(state, command), command["obstacle"]
    if effect.obstacle != obstacle:
        effect.obstacle = obstacle
        effect.status = f"blocked_by_{obstacle['category']}".removesuffix("_by_provider")
        state.events.append({"blocked": {"effect": effect.id, "obstacle": obstacle}})


def settle(state: State, command: Json) -> None:
    effect, report = find(state, command), command["outcome"]
    run = (command["attempt"], command.get("generation", 0))
    if effect.status != "running" or run != (effect.attempts, 0):
        raise Refusal("stale_run")
    status, summary = report["status"], report["summary"]
    alias, record = about(effect, summary), None
    if effect.agent:
        own = {"agent": effect.target, "provider": effect.agent["provider"], "status": status}
        record = alias | own | {"text": summary, "id": alias["run_id"]}
    try:
        value = limited(read(report.get("value")))
        if status == "completed":
            alias = record or fit(state.program, value, effect.request["output"])
    except Fault:
        raise Refusal("invalid_value") from None
    if status == "failed":
        if not isinstance(value, dict | None):
            raise Refusal("invalid_value")
        alias |= {"reason": summary, "kind": effect.request["kind"]} | (value or {})
    family = effect.request["family"]
    name = f"{family['prefix']}.{family['success'] if status == 'completed' else status}"
    end(state, effect, {"status": status, "summary": summary, "value": alias}, name, record)


def cancel(state: State, effect: Effect | None) -> None:
    if effect and not effect.outcome:
        summary = "cancelled by rule"
        outcome = {"status": "cancelled", "summary": summary, "value": about(effect, summary)}
        end(state, effect, outcome, "effect.cancelled", None)


def about(effect: Effect, summary: str) -> Json:
    run = f"{effect.key}.{effect.attempts}" if effect.status == "running" else ""
    return {"summary": summary, "effect_id": effect.key, "run_id": run}


def end(state: State, effect: Effect, outcome: Json, name: str, record: Json) -> None:
    attempt = effect.attempts if effect.status == "running" else None
    state.events.append({"settled": {"effect": effect.id, "attempt": attempt, "outcome": outcome}})
    value = record or about(effect, outcome["summary"]) | present(outcome)
    state.derive(name, value, {"outcome": effect.id})
    effect.status, effect.outcome = outcome["status"], outcome

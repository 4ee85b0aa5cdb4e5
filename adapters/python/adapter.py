"""A part of WhippleScript, run from the IR, behind the protocol of docs/implementer/adapters.md."""

import json
import sys
from collections.abc import Callable

import effects
import outside
import stepping
from state import Refusal, State
from values import Json, written

FEATURES = [
    *("joins", "queries", "arithmetic", "floats", "templates", "collections", "variants"),
    *("assertions", "admission", "effects", "agents"),
    # To a kernel these are effects and admitted facts like any other.
    *("coercions", "exec", "coordination", "trackers", "signals", "channels", "packages"),
]

# Each gives its reply, or None for "done".
COMMANDS: dict[str, Callable[[State, Json], Json]] = {
    "start": outside.start,
    "admit": outside.admit,
    "withdraw": outside.withdraw,
    "assert": outside.check_assertions,
    "step": stepping.step,
    "claim": effects.claim,
    "block": effects.block,
    "settle": effects.settle,
}


def execute(state: State, command: Json) -> Json:
    if (command["command"] == "start") != (state.instance is None):
        return {"refusal": "not_started" if state.instance is None else "already_started"}
    state.events = []
    try:
        reply = COMMANDS[command["command"]](state, command)
    except Refusal as refusal:
        return {"refusal": refusal.args[0]}
    return {"events": written(state.events), "reply": reply or "done"}


def main() -> None:
    # Programs and values may nest 128 deep, at several calls a level.
    sys.setrecursionlimit(10_000)
    state = State(None)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        answer: Json
        if request["command"] == "hello":
            answer = {"protocol": 1, "name": "python-example", "features": FEATURES}
        elif request["command"] == "load":
            state, answer = State(request["program"]), {"loaded": True}
        else:
            answer = execute(state, request)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()

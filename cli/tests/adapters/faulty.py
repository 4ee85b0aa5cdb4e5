"""The example adapter, with the mistake that the workflow is named for."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "adapters" / "python"))

import adapter
from state import State
from values import Json

sound = adapter.execute


def execute(state: State, command: Json) -> Json:
    mistake = state.program["workflow"] if command["command"] == "step" else None
    print(f"before {mistake}", file=sys.stderr, flush=True)
    match mistake:
        case "Crash":
            sys.exit(3)
        case "Hang":
            # The child holds stderr open, so its end is shown only if the whole group is killed.
            subprocess.run(["sleep", "600"], check=True)
        case "Garbage":
            print("stepping now")
        case "Malformed":
            return {"events": [{"comitted": {}}], "reply": "done"}
        case "LongLine":
            while True:
                sys.stdout.write("x" * (1 << 20))
        case "Error":
            return {"error": "not written yet"}
        case "Refuses":
            return {"refusal": "finished"}
        case "Flood":
            sys.stderr.write("noise\n" * 100_000)
        case "Skips":
            state.fired.add(("first", (1,)))
        case "Stops":
            state.fired.add(("second", (2,)))
        case "Priority":
            state.program["rules"].sort(key=lambda rule: rule["name"] == "first")
        case "Unguarded":
            state.program["rules"][1]["guards"] = []
    answer = sound(state, command)
    commits = [event for event in answer["events"] if "committed" in event]
    match mistake:
        case "Twice" if commits:
            answer["events"].append(commits[-1])
        case "Miscounts" if commits:
            commits[-1]["committed"]["recorded"][0]["value"]["n"] += 1
        case "Restless":
            answer["reply"]["stepped"]["at_rest"] = False
    return answer


adapter.execute = execute
adapter.main()

"""CLIPS as a peer of `whip bench`: runs the twin of one workload at one size. Needs clipspy."""

import json
import os
import sys
import time
from pathlib import Path

import clips  # type: ignore[import-untyped, import-not-found, unused-ignore]

NO_TWIN = 3


class Printed(clips.Router):  # type: ignore[misc]
    """Keeps what the twin prints, which is `total N`."""

    def __init__(self) -> None:
        super().__init__("printed", 40)
        self.text = ""

    def query(self, name: str) -> bool:
        return name == "stdout"

    def write(self, _name: str, message: str) -> None:
        self.text += message


def main(workload: str, size: int) -> None:
    twin = next(Path(__file__).resolve().parent.glob(f"*/{Path(workload).stem}.clp"), None)
    if twin is None:
        sys.exit(NO_TWIN)
    engine, printed = clips.Environment(), Printed()
    engine.add_router(printed)
    engine.load(str(twin))
    if any(function.name == "prepare" for function in engine.functions()):
        os.chdir(twin.parent)
        engine.call("prepare")
    # Starting Python and loading the rules are left out, in CLIPS's favour.
    began = time.process_time()
    engine.reset()
    engine.assert_string(f"(Size (n {size}))")
    firings = engine.run()
    seconds = time.process_time() - began
    terminal = {"total": int(printed.text.removeprefix("total"))}
    print(json.dumps({"terminal": terminal, "firings": firings, "cpu_seconds": seconds}), flush=True)
    # Taking the engine apart can take longer than the run.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

#!/usr/bin/env python3
"""What a follower costs, idle and for each piece of work, beside few waiting instances and many.

The instances wait in equal shares for a timer, an answer, a signal, an issue and a line of a file.
Needs Linux, for /proc.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

END = "complete result 1"
WAITERS = {
    "timer": f"rule go when started => {{ then nap <- timer 24h  {END} }}",
    "answer": f'rule go when started => {{ askHuman as q "ok?"  after q succeeds {{ {END} }} }}',
    "signal": f"signal got.it {{ n int }}  rule go when got.it as it => {{ {END} }}",
    "issue": f"tracker never  rule go when never has ready issue as job => {{ {END} }}",
    "line": 'signal got.it { text string }  source file as feed { path "never.txt"  observe as o'
    f"  emit got.it {{ text o.line }} }}  rule go when got.it as it => {{ {END} }}",
}
WORK = {
    "command": f'rule go when started => {{ then it <- exec "true"  {END} }}',
    "taker": f"tracker jobs  rule go when jobs has ready issue as job => {{ finish job as it"
    f"  after it completes {{ {END} }} }}",
    "nothing": f"rule go when started => {{ {END} }}",
}
TIMES = 50
IDLE_SECONDS = 10


def measure(binary: str, folder: Path, waiting: int) -> dict[str, float]:
    def whip(*words: str, given: str = "") -> str:
        done = subprocess.run(
            [binary, *words], cwd=folder, input=given, capture_output=True, text=True, check=True
        )
        return done.stdout

    def start(name: str, count: int) -> list[str]:
        started = whip("start", f"{name}.whip", "--each-input", "-", given="{}\n" * count)
        return [line.split()[1] for line in started.splitlines()]

    for name, rules in (WAITERS | WORK).items():
        head = "use std.ingress  use std.script  workflow Main() -> int"
        (folder / f"{name}.whip").write_text(f"{head}\n{rules}\n")
    ids = {name: start(name, waiting // len(WAITERS)) for name in WAITERS}
    command, allowed = [binary, "worker", "--follow"], {"WHIPPLESCRIPT_EXEC_ALLOW": "true"}
    with subprocess.Popen(
        command, cwd=folder, env=allowed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as follower:
        process, news = Path(f"/proc/{follower.pid}"), follower.stderr

        def cpu() -> float:
            threads = (process / "task").glob("*/schedstat")
            return sum(int(it.read_text().split()[0]) for it in threads) / 1e9

        def each(work: Callable[[int], object]) -> float:
            """The follower's milliseconds for a piece of work that ends one instance."""
            before = cpu()
            for number in range(TIMES):
                work(number)
                assert news
                while not (line := news.readline()).endswith(" completed\n"):
                    if not line.startswith("Serving"):
                        raise SystemExit(f"the follower said: {line}")
            return round(1000 * (cpu() - before) / TIMES, 2)

        def take_an_issue(_: int) -> None:
            whip("issue", "new", "--tracker", "jobs", "--title", "t")
            start("taker", 1)

        try:
            # These come after all the others, so by their end each of those has had its turn.
            each(lambda _: start("nothing", 1))
            time.sleep(2)
            before = cpu()
            time.sleep(IDLE_SECONDS)
            idle = 100 * (cpu() - before) / IDLE_SECONDS
            data = ["--name", "got.it", "--data", '{"n": 1}']
            costs = {
                "signal_ms": each(lambda n: whip("signal", ids["signal"][n], *data)),
                "answer_ms": each(lambda n: whip("inbox", "answer", f"Q-{n + 1}", "--text", "y")),
                "command_ms": each(lambda _: start("command", 1)),
                "issue_ms": each(take_an_issue),
            }
            peak = (process / "status").read_text().split("VmHWM:")[1].split()[0]
        finally:
            follower.terminate()
    return {"idle_percent": round(idle, 2), "peak_mb": int(peak) // 1024, **costs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("whip", type=Path)
    parser.add_argument("waiting", type=int, nargs="*", default=[1000, 100_000])
    options = parser.parse_args()
    for waiting in options.waiting:
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(str(options.whip.resolve()), Path(folder), waiting)
        print(json.dumps({"waiting": waiting, **figures}), flush=True)


if __name__ == "__main__":
    main()

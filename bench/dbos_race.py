#!/usr/bin/env python3
"""Races a follower against DBOS, each on SQLite with a write-ahead log that is synced at each commit.

Both run workflows of one step and of ten, whose steps do nothing. DBOS runs them in its caller's
process, which is its quickest way. Ours are finished by `whip worker --follow`. They are started
through `whip start --each-input -`, which stays open as DBOS's caller does, and then again by a
`whip start` for each, which pays for a process and a compilation every time.
"""

import argparse
import importlib
import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

LENGTHS = (1, 10)
CLIENTS = (1, 2, 4)
WARM_UP = 20


# Runs this many workflows of this many steps, from this many clients, and waits for them all.
Engine = Callable[[int, int, int], None]


def program(steps: int) -> str:
    turns = "".join(f'  then t{n} <- tell worker "step {n}"\n' for n in range(steps))
    return (
        "workflow Steps\noutput result int\nagent worker { provider fixture }\n"
        f"rule go when started => {{\n{turns}  complete result {steps}\n}}\n"
    )


@contextmanager
def whip(binary: str, folder: Path) -> Iterator[tuple[Engine, Engine]]:
    """With a client that stays open, and with a process for each start."""
    store = ["--store", str(folder / "store.sqlite")]
    with ExitStack() as stack:

        def launch(*words: str) -> "subprocess.Popen[str]":
            pipe, command = subprocess.PIPE, [binary, *words, *store]
            process = subprocess.Popen(
                command, cwd=folder, stdin=pipe, stdout=subprocess.DEVNULL, stderr=pipe, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        news = launch("worker", "--follow").stderr
        assert news
        news.readline()
        starters = {}
        for steps in LENGTHS:
            (folder / f"{steps}.whip").write_text(program(steps))
            starters[steps] = launch("start", f"{steps}.whip", "--each-input", "-").stdin

        def finish(count: int) -> None:
            for _ in range(count):
                if not (line := news.readline()).endswith(" completed\n"):
                    raise SystemExit(f"the follower said: {line}")

        def streamed(count: int, steps: int, _clients: int) -> None:
            print("{}\n" * count, end="", file=starters[steps], flush=True)
            finish(count)

        def one_by_one(count: int, steps: int, clients: int) -> None:
            def start(times: int) -> None:
                for _ in range(times):
                    command = [binary, "start", f"{steps}.whip", *store]
                    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)

            with ThreadPoolExecutor(clients) as pool:
                started = [pool.submit(start, share) for share in shares(count, clients)]
                finish(count)
                for client in started:
                    client.result()

        yield streamed, one_by_one


@contextmanager
def dbos(folder: Path) -> Iterator[Engine]:
    library: Any = importlib.import_module("dbos").DBOS
    path = folder / "dbos.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    url = f"sqlite:///{path}"
    config = {"name": "race", "system_database_url": url, "enable_otlp": False}
    library(config={**config, "log_level": "ERROR"})

    def nothing(number: int) -> int:
        return number

    step = library.step()(nothing)

    def steps_in_order(steps: int) -> int:
        return sum(step(1) for _ in range(steps))

    workflow = library.workflow()(steps_in_order)

    def run(count: int, steps: int, clients: int) -> None:
        def call(times: int) -> None:
            for _ in range(times):
                if workflow(steps) != steps:
                    raise SystemExit("DBOS gave a wrong result")

        if clients == 1:
            return call(count)
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(call, shares(count, clients)))

    library.launch()
    try:
        yield run
    finally:
        library.destroy()


def shares(count: int, clients: int) -> list[int]:
    return [(count + client) // clients for client in range(clients)]


def seconds(engine: Engine, count: int, steps: int, clients: int) -> float:
    began = time.perf_counter()
    engine(count, steps, clients)
    return time.perf_counter() - began


def measure(engine: Engine, count: int, steps: int) -> dict[str, float]:
    """The rate with its best number of clients, and the latency of one workflow at a time."""
    engine(WARM_UP, steps, 1)
    least = min(seconds(engine, count, steps, clients) for clients in CLIENTS)
    latency = statistics.median(seconds(engine, 1, steps, 1) for _ in range(count))
    return {"a_second": round(count / least, 1), "median_ms": round(1000 * latency, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("whip", type=Path)
    parser.add_argument("--count", type=int, default=300, help="workflows in each measurement")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        whip(str(options.whip.resolve()), Path(folder)) as ours,
        dbos(Path(folder)) as theirs,
    ):
        for steps in LENGTHS:
            other = measure(theirs, options.count, steps)
            print(json.dumps({"steps": steps, "engine": "DBOS", **other}))
            for name, engine in zip(("whip, --each-input", "whip, a process each"), ours, strict=True):
                own = measure(engine, options.count, steps)
                ratios = {f"{it}_ratio": round(own[it] / other[it], 2) for it in own}
                print(json.dumps({"steps": steps, "engine": name, **own, **ratios}))


if __name__ == "__main__":
    main()

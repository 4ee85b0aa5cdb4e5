"""Prints the CPU time that `whip fuzz` itself takes for a case, in process and through an adapter.

Usage: python3 scripts/adapter-cost.py WHIP [CASES]. It reads /proc, so it needs Linux.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path


def own_seconds(command: list[str]) -> float:
    """The user and system time of all the command's threads, without its children's."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        # Until it is reaped, an ended process still has its times in /proc.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    if process.returncode != 0:
        sys.exit(f"{shlex.join(command)} exited with {process.returncode}")
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    whip, cases = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 8000
    fuzz = [whip, "fuzz", "--seed", "1", "--cases", str(cases)]
    adapter = ["--adapter", shlex.join([whip, "adapter"])]
    for name, flags in [
        ("in process", []),
        ("through an adapter, with only runs", [*adapter, "--front-end", "0"]),
        ("through an adapter, with half the cases for its front end", adapter),
    ]:
        print(f"{name}: {1000 * own_seconds(fuzz + flags) / cases:.2f} ms a case")


main()

"""DuckDB as a peer of `whip bench`: runs the twin of one workload at one size. Needs duckdb."""

import json
import os
import sys
import time
from pathlib import Path

import duckdb  # type: ignore[import-untyped, import-not-found, unused-ignore]

NO_TWIN = 3

# The draws of the workloads' four Lehmer generators. SQL is slow at one row after another, so each
# row raises the multipliers to the power of its number, by squaring.
DRAWS = """
CREATE TABLE draw AS
WITH RECURSIVE state(i, rest, seeds, powers) AS (
  SELECT range, range, [123456789, 987654321, 192837465, 564738291]::BIGINT[],
    [48271, 16807, 69621, 39373]::BIGINT[]
  FROM range(getvariable('n'))
  UNION ALL
  SELECT i, rest // 2,
    [seeds[k] * if(rest % 2 = 1, powers[k], 1) % 2147483647 FOR k IN [1, 2, 3, 4]],
    [power * power % 2147483647 FOR power IN powers]
  FROM state WHERE rest > 0
)
SELECT i, getvariable('n') AS n, seeds[1] / 2147483647 AS w, seeds[2] / 2147483647 AS x,
  seeds[3] / 2147483647 AS y, seeds[4] / 2147483647 AS z
FROM state WHERE rest = 0 ORDER BY i;
CREATE MACRO whole(number) AS floor(number)::BIGINT;
"""


def main(workload: str, size: int) -> None:
    twin = Path(__file__).resolve().parent / "workloads" / f"{workload}.sql"
    if not twin.exists():
        sys.exit(NO_TWIN)
    os.chdir(twin.parent)
    script = twin.read_text(encoding="utf-8")
    database = duckdb.connect(config={"threads": 1})
    database.execute(f"SET enable_progress_bar = false; SET VARIABLE n = {size}::BIGINT")
    database.execute(DRAWS)
    # Starting Python and making the draws are left out, in DuckDB's favour.
    began = time.process_time()
    [(total,)] = database.execute(script).fetchall()
    seconds = time.process_time() - began
    print(json.dumps({"terminal": {"total": total}, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

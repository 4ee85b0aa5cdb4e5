"""The capability `units.convert`: one request on stdin, and its answer on stdout."""

import json
import sys

METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}


def main() -> None:
    """Converts a length. It changes nothing, so it has no use for the idempotency key."""
    record = json.load(sys.stdin)["record"]
    for unit in (record["unit"], record["into"]):
        if unit not in METRES:
            sys.exit(f"there is no unit {unit!r}; use one of {', '.join(METRES)}")
    amount = record["amount"] * METRES[record["unit"]] / METRES[record["into"]]
    json.dump({"amount": amount, "unit": record["into"]}, sys.stdout)


if __name__ == "__main__":
    main()

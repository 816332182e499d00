"""Writes the small lake that the manual's examples use, into the current folder.

Needs `pip install deltalake pyarrow`.

    lake/sales       a Delta table that a stream wrote to every ten seconds
    lake/customers   a healthy Delta table
    exports/clicks   a plain folder of small Parquet files
    landing/events   JSON files that wait to be loaded
"""

import json
import os
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

COMMITS = 90
THREE_HOURS_AGO = int(time.time()) - 3 * 3600


def sales(batch: int) -> pa.Table:
    ids = range(batch * 200, (batch + 1) * 200)
    return pa.table(
        {
            "order_id": ids,
            "region": ["eu" if n % 2 else "us" for n in ids],
            "customer_id": [n * 7919 % 1000 for n in ids],
            "sku": [f"sku-{n * 31 % 97}" for n in ids],
        }
    )


def backdate(commit: Path, seconds: int) -> None:
    """Moves a commit into the past, so that nobody has to wait for a real stream."""
    actions = [json.loads(line) for line in commit.read_text().splitlines()]
    for action in actions:
        if "commitInfo" in action:
            action["commitInfo"]["timestamp"] = seconds * 1000
        if "add" in action:
            action["add"]["modificationTime"] = seconds * 1000
    commit.write_text("".join(json.dumps(action) + "\n" for action in actions))
    os.utime(commit, (seconds, seconds))


def main() -> None:
    for folder in ["lake/sales", "lake/customers", "exports/clicks", "landing/events"]:
        Path(folder).mkdir(parents=True)  # Fails rather than touch a folder that exists.

    for batch in range(COMMITS):
        write_deltalake("lake/sales", sales(batch), mode="append", partition_by="region")
    for batch, commit in enumerate(sorted(Path("lake/sales/_delta_log").glob("*.json"))):
        backdate(commit, THREE_HOURS_AGO + 10 * batch)

    write_deltalake("lake/customers", pa.table({"customer_id": range(1000)}))

    for n in range(20):
        pq.write_table(pa.table({"click_id": [n]}), f"exports/clicks/{n}.parquet")
        landed = Path(f"landing/events/{n}.json")
        landed.write_text(json.dumps({"id": n, "day": f"2026-01-0{1 + n % 2}"}) + "\n")
        os.utime(landed, (THREE_HOURS_AGO, THREE_HOURS_AGO))

    print("Wrote lake/, exports/ and landing/.")


if __name__ == "__main__":
    main()

"""One large file gives the same rows, row order and rejects on any number of cores."""

import csv
import io
import json
import random
from collections import Counter

import pyarrow.parquet as pq
import pytest

ROWS = 60_000


def records(seed):
    """A date is ambiguous only from the middle on, and a field first has a value near the end."""
    choose = random.Random(seed).choice
    for n in range(ROWS):
        yield {
            "id": n,
            "day": "25/01/2024" if n < ROWS // 2 else "02/03/2024",
            "note": choose(["plain " * 9, 'a "quote"', "x\n1,25/01/2024,b,\n2,25/01/2024,c,\ny"]),
            "late": n if n > ROWS - 9000 else None,
        }


def as_csv(record):
    line = io.StringIO()
    csv.writer(line).writerow(record.values())
    return line.getvalue()


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_many_cores_load_what_one_does(desilt, tmp_path, kind):
    lines = ["id,day,note,late\r\n"] if kind == "csv" else []
    for record in records(seed=1):
        lines.append(as_csv(record) if kind == "csv" else json.dumps(record) + "\n")
        if record["id"] % 20_000 == 19_000:
            lines.append("broken\n")
    source = tmp_path / f"large.{kind}"
    source.write_bytes("".join(lines).encode())
    bad_lines = [
        n + 1 for n, line in enumerate(source.read_bytes().split(b"\n")) if line == b"broken"
    ]

    tables = []
    for cores in ("1", "4"):
        table = tmp_path / f"table{cores}"
        flags = ["--rejects", tmp_path / f"rejects{cores}"]
        result = desilt("ingest", source, table, *flags, env={"GOMAXPROCS": cores})
        with open(result["rejects"][0]) as rejects:
            assert [json.loads(line)["line"] for line in rejects] == bad_lines
        (file,) = table.glob("*.parquet")
        tables.append(pq.read_table(file))
    assert tables[1].equals(tables[0])
    assert tables[1]["id"].to_pylist() == list(range(ROWS))
    assert tables[1]["note"].to_pylist() == [record["note"] for record in records(seed=1)]


def test_thousands_stay_thousands_when_the_new_rows_start_with_a_bad_one(desilt, tmp_path):
    source = tmp_path / "grows.csv"
    table = tmp_path / "table"
    flags = ["--rejects", tmp_path / "rejects", "--settle", "0s"]
    note = "x" * 93
    first_rows = "note;amount\n" + f"{note};2,5\n" * 1000
    source.write_text(first_rows)
    desilt("ingest", source, table, *flags)

    # The ambiguous values lie in the first pieces that other cores read.
    new_rows = "broken\n" + f"{note};2,5\n" * 23_000 + f"{note};1.234\n" * 6000
    source.write_text(first_rows + new_rows)
    desilt("ingest", source, table, *flags, env={"GOMAXPROCS": "4"})
    amounts = pq.read_table(list(table.glob("*.parquet")))["amount"].to_pylist()
    assert Counter(amounts) == {2.5: 24_000, 1234: 6000}

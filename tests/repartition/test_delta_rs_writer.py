"""What becomes of a delta-rs writer when its table gains a generated partition column."""

from datetime import date, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError

TYPES = {"date": pa.date32(), "local": pa.timestamp("us"), "instant": pa.timestamp("us", "UTC")}


@pytest.mark.parametrize(
    ("kind", "period", "filled"),
    [
        ("date", "year", None),
        ("date", "month", date(2026, 3, 1)),
        ("local", "year", None),
        ("local", "month", date(2026, 3, 1)),
        ("local", "day", date(2026, 3, 31)),
        ("local", "hour", None),
        *[("instant", period, None) for period in ("year", "month", "day", "hour")],
    ],
)
def test_the_warning_says_whether_delta_rs_can_still_write(desilt, tmp_path, kind, period, filled):
    rows = pa.table({"id": [1], "c": pa.array([datetime(2026, 3, 31, 23, 59)]).cast(TYPES[kind])})
    for _ in range(2):
        write_deltalake(tmp_path, rows, mode="append")
    done = desilt.run("compact", tmp_path, "--partition-by", f"{period}(c)")
    printed = " ".join((done.stdout + done.stderr).split())

    if filled:
        assert "so does delta-rs" in printed
        write_deltalake(tmp_path, rows, mode="append")
        assert DeltaTable(tmp_path).to_pyarrow_table()[f"c_{period}"].to_pylist() == [filled] * 3
    else:
        assert "can no longer write to the table" in printed
        with pytest.raises(DeltaError, match=r"Invalid function|Failed to cast"):
            write_deltalake(tmp_path, rows, mode="append")

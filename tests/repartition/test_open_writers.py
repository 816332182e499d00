"""Rows that are split among a few partitions go straight to their files. delta-rs judges."""

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

ROWS = 150_000


def sales(first, count, partitions, blob_bytes=0):
    r = np.random.default_rng(first)
    ends = np.sort(r.integers(count, size=count + 1)).astype("int32")
    return pa.table(
        {
            "id": np.arange(first, first + count),
            "till": r.integers(partitions, size=count),
            "price": pa.array(r.integers(500, size=count), mask=r.random(count) < 0.3),
            "sku": pa.array(r.integers(20_000, size=count)).cast(pa.string()),
            "items": pa.ListArray.from_arrays(ends, r.integers(9, size=count)),
            "blob": [r.bytes(blob_bytes or 200) for _ in range(count)],
        }
    )


def write(root, *parts):
    for part in parts:
        write_deltalake(root, part, mode="append")
    return pa.concat_tables(parts)


def holds(root, rows):
    read = DeltaTable(root).to_pyarrow_table(engine="datafusion").select(rows.column_names)
    return read.cast(rows.schema).sort_by("id").equals(rows)


@pytest.mark.parametrize(("partitions", "code"), [(2, 0), (3, 1)])
def test_only_more_partitions_than_writers_need_a_temporary_file(
    desilt, tmp_path, partitions, code
):
    root = tmp_path / "t"
    rows = write(root, *(sales(n * ROWS // 5, ROWS // 5, partitions) for n in range(6)))
    flags = ["--partition-by=till", "--memory=140MB", f"--temp-dir={tmp_path / 'missing'}"]

    done = desilt.run("compact", root, *flags, code=code)

    assert ("setting rows aside" in done.stdout + done.stderr) == (code == 1)
    assert DeltaTable(root).metadata().partition_columns == ([] if code else ["till"])
    assert holds(root, rows)


def test_no_row_is_lost_when_huge_ones_close_the_open_files(desilt, tmp_path):
    root = tmp_path / "t"
    huge = sales(ROWS, 1, 2, blob_bytes=20 << 20)
    rows = write(root, sales(0, ROWS, 2), huge, sales(ROWS + 1, 1000, 2))

    desilt("compact", root, "--partition-by=till", "--memory=140MB")

    assert holds(root, rows)

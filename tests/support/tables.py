"""Small Delta tables whose files are exactly as a test wants them."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, convert_to_deltalake


def noise(first, count, seed=0):
    """Rows that do not compress, with keys x and y spread over every file."""
    draw = random.Random(f"{seed} {first}")
    return pa.table(
        {
            "id": pa.array(range(first, first + count), pa.int64()),
            "x": [draw.randrange(100_000) for _ in range(count)],
            "y": [draw.randrange(100_000) for _ in range(count)],
            "token": [draw.randbytes(16).hex() for _ in range(count)],
        }
    )


def delta_of(root, parts, **write_options):
    """Makes an unpartitioned table with one file for each part."""
    root.mkdir(parents=True)
    for n, part in enumerate(parts):
        pq.write_table(part, root / f"{n:05}.parquet", **write_options)
    convert_to_deltalake(root)
    return root


def live_files(root):
    return sorted(Path(uri) for uri in DeltaTable(root).file_uris())


def version(root):
    return DeltaTable(root).version()


def last_commit(root):
    text = max((root / "_delta_log").glob("?" * 20 + ".json")).read_text()
    return [json.loads(line) for line in text.splitlines()]

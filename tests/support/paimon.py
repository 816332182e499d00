"""Real Paimon tables. pypaimon needs an older PyArrow, so this file runs in its own environment."""

import json
import subprocess
import sys
from pathlib import Path

PYTHON = Path(__file__).resolve().parents[2] / ".tools/paimon/bin/python"


def write_paimon(warehouse, batches):
    """Commits each list of ids to the table db.t, and returns the table's folder."""
    run("write", warehouse, json.dumps(batches))
    return Path(warehouse) / "db.db" / "t"


def read_paimon(warehouse):
    """Returns the sorted ids that Paimon reads from db.t."""
    return json.loads(run("read", warehouse))


def run(*args):
    # Isolated mode keeps this folder's modules from hiding the standard library's.
    command = [PYTHON, "-I", __file__, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def main(action, warehouse, batches="[]"):
    import pyarrow as pa
    from pypaimon import CatalogFactory, Schema

    catalog = CatalogFactory.create({"warehouse": warehouse})
    if action == "read":
        builder = catalog.get_table("db.t").new_read_builder()
        rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
        print(json.dumps(sorted(rows["id"].to_pylist())))
        return
    columns = pa.schema([("id", pa.int64())])
    catalog.create_database("db", True)
    schema = Schema.from_pyarrow_schema(columns, options={"file.format": "parquet"})
    catalog.create_table("db.t", schema, True)
    for ids in json.loads(batches):
        builder = catalog.get_table("db.t").new_batch_write_builder()
        writer = builder.new_write()
        writer.write_arrow(pa.table({"id": ids}, schema=columns))
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Peak memory of a compaction that removes 2.1 million files, with its commits and checkpoint.

usage: many_files.py [FILES]
Every partition is a link to one folder of one-row files, so the table costs little disk.
"""

import json
import shutil
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from make import LOG_FILES, build_log
from measure import BINARY, DATA, print_header, print_row, run

FILES_PER_DAY = 2880
NAME = "part-00000-{:032}.c000.snappy.parquet"
REPOINT = """
copy (
  select protocol, metaData, case when "add" is not null then struct_update("add",
    path := format('sale_date={}/' || $name, "add".partitionValues['sale_date'],
                   (json_extract("add".stats, '$.minValues.sale_id')::bigint // 1280) % $per_day),
    size := $size::bigint,
    stats := replace("add".stats, '"numRecords":1280', '"numRecords":1')) end as "add"
  from read_parquet($source)
) to $path (format parquet)
"""


def build(root: Path, files: int) -> None:
    build_log(root, files, seed=1)
    shared = root / "_shared"
    shared.mkdir()
    for n in range(FILES_PER_DAY):
        pq.write_table(pa.table({"sale_id": [1]}), shared / NAME.format(n), store_schema=False)
    [checkpoint] = (root / "_delta_log").glob("*.checkpoint.parquet")
    source = checkpoint.rename(root / "_source")
    size = (shared / NAME.format(0)).stat().st_size
    settings = {"name": NAME, "per_day": FILES_PER_DAY, "size": size}
    duckdb.execute(REPOINT, settings | {"source": str(source), "path": str(checkpoint)})
    days = """select distinct "add".partitionValues['sale_date'] from read_parquet(?)"""
    for (day,) in duckdb.execute(days + ' where "add" is not null', [str(source)]).fetchall():
        (root / f"sale_date={day}").symlink_to(shared)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else LOG_FILES
    table = DATA / "many_files"
    shutil.rmtree(table, ignore_errors=True)
    build(table, count)
    done = run([BINARY, "compact", table, "--json"])
    result = json.loads(done.output)
    assert result["files_removed"] == result["rows"] == count and result["checkpointed"], result
    print_header("Files removed", "Commits", "Time", "Peak memory")
    print_row(f"{count:,}", result["commits"], f"{done.seconds:.0f} s", f"{done.peak_mb:,.0f} MB")
    shutil.rmtree(table)

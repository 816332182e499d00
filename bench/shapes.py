"""Builds the benchmark tables: those of make.py, and shapes that stress other paths."""

import importlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import make
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake
from measure import DATA, ROOT

WIDE_COLUMNS = [
    "(hash(range, {n}) % 100)::int",
    "(hash(range, {n}) % 100000000) / 100",
    "'code-' || hash(range, {n}) % 50",
    "case when hash(range, {n}) % 5 = 0 then (hash(range, {n}, 1) % 5000)::bigint end",
    "date '2026-01-01' + (hash(range, {n}) % 365)::int",
]
WIDE = ", ".join(f"{WIDE_COLUMNS[n % 5].format(n=n)} as c{n}" for n in range(200))

NESTED = """
range as id,
{'name': 'user-' || hash(range, 1) % 100000,
 'address': {'city': 'city-' || hash(range, 2) % 300,
             'zip': (hash(range, 3) % 90000)::int}} as buyer,
[{'sku': 'SKU-' || hash(range, i, 4) % 5000, 'quantity': (hash(range, i, 5) % 9)::int,
  'price': (hash(range, i, 6) % 20000) / 100} for i in range((hash(range, 7) % 6)::int)] as items,
['tag-' || hash(range, i, 8) % 40 for i in range((hash(range, 9) % 4)::int)] as tags,
map(['os', 'app'], ['os-' || hash(range, 10) % 5, 'v' || hash(range, 11) % 30]) as context
"""

STRINGS = """
range as id,
array_to_string(['word' || hash(range, i) % 3000
                 for i in range(40 + (hash(range) % 200)::int)], ' ') as body,
'https://example.com/articles/' || md5(range::varchar) as url
"""


def split(root: Path, query: str, rows_per_file: int, codec: str = "snappy") -> None:
    """Writes a query's rows as an unpartitioned table of small files."""
    root.mkdir(parents=True)
    with duckdb.connect() as db:
        db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        rows = db.sql(query).to_arrow_table()
    for n, first in enumerate(range(0, len(rows), rows_per_file)):
        path = root / f"part-{n:06d}.parquet"
        part = rows.slice(first, rows_per_file)
        pq.write_table(part, path, store_schema=False, compression=codec)
    convert_to_deltalake(root)


def stream_rows(scale: float) -> str:
    files = table("stream", scale) / "*" / "*.parquet"
    return f"from read_parquet('{files}', hive_partitioning = false)"


def lineitem(root: Path, scale: float) -> None:
    raw = root.with_suffix(".raw")
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = [f"--scale-factor={2 * scale}", "--tables=lineitem", f"--output-dir={raw}"]
    subprocess.run([generator, "parquet", *options], check=True, capture_output=True)
    split(root, f"from '{raw}/lineitem.parquet'", 3000)
    shutil.rmtree(raw)


def spark_session(scratch: Path) -> Any:
    """Returns Spark as the tests set it up, but with its compilers on."""
    sys.path.append(str(ROOT / "tests"))
    start_spark = importlib.import_module("support.spark").start_spark
    settings = {
        "spark.driver.memory": "4g",
        "spark.driver.extraJavaOptions": "-Duser.timezone=UTC",
        "spark.sql.codegen.wholeStage": "true",
    }
    return start_spark(scratch, settings)


def spark_written(root: Path, scale: float, delete: str = "") -> None:
    spark = spark_session(DATA / "scratch")
    writer = spark.read.parquet(str(table("stream", scale))).write.format("delta")
    writer = writer.option("maxRecordsPerFile", 2560).partitionBy("sale_date")
    writer.option("delta.enableDeletionVectors", bool(delete)).save(str(root))
    if delete:
        spark.sql(f"delete from delta.`{root}` where {delete}")
    spark.stop()


def workload(name: str) -> Callable[[Path, float], None]:
    files, rows = make.WORKLOADS[name]
    return lambda root, scale: make.build(root, int(files * scale), rows, seed=1)


def generated(columns: str, rows: int, rows_per_file: int) -> Callable[[Path, float], None]:
    return lambda root, scale: split(
        root, f"select {columns} from range({int(rows * scale)})", rows_per_file
    )


SHAPES: dict[str, Callable[[Path, float], None]] = {
    **{name: workload(name) for name in make.WORKLOADS},
    "single": lambda root, scale: split(root, stream_rows(scale), 1280),
    "batches": lambda root, scale: split(root, stream_rows(scale), 64_000),
    "spark": spark_written,
    "wide": generated(WIDE, 1_000_000, 1000),
    "nested": generated(NESTED, 5_000_000, 1500),
    "strings": generated(STRINGS, 800_000, 200),
    "zstd": lambda root, scale: split(root, stream_rows(scale), 1280, "zstd"),
    "tpch": lineitem,
    "deletes": lambda root, scale: spark_written(root, scale, "customer_id % 20 = 0"),
}


def table(name: str, scale: float = 1.0) -> Path:
    """Returns a table, building it the first time."""
    root = DATA / (name if scale == 1 else f"{name}-x{scale:g}")
    if not root.exists():
        unfinished = root.with_name(root.name + "-unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        SHAPES[name](unfinished, scale)
        unfinished.rename(root)
    return root

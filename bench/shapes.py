"""Builds the benchmark tables: those of make.py, and shapes that stress other paths."""

import functools
import importlib
import itertools
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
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


# Like Java's second writer version: dictionaries where they pay, and deltas elsewhere.
DELTA_ENCODED = {
    "data_page_version": "2.0",
    "use_dictionary": ["store_id", "quantity", "discount", "channel", "country"],
    "store_decimal_as_integer": True,
    "column_encoding": {
        **dict.fromkeys(["sale_id", "sold_at", "customer_id", "unit_price"], "DELTA_BINARY_PACKED"),
        **dict.fromkeys(["sku", "order_ref", "note"], "DELTA_BYTE_ARRAY"),
    },
}

# A builder takes the table's folder, a scale and a codec.
Builder = Callable[[Path, float, str], None]


def split(root: Path, query: str, file_rows: Sequence[int], codec: str, **options: Any) -> None:
    """Writes a query's rows as an unpartitioned table, in files that take each size in turn."""
    root.mkdir(parents=True)
    with duckdb.connect() as db:
        db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        rows = db.sql(query).to_arrow_table()
    first = 0
    for n, count in enumerate(itertools.cycle(file_rows)):
        if first >= len(rows):
            break
        path = root / f"part-{n:06d}.parquet"
        part = rows.slice(first, count)
        pq.write_table(part, path, store_schema=False, compression=codec, **options)
        first += count
    convert_to_deltalake(root)


def stream_rows(scale: float) -> str:
    files = table("stream", scale) / "*" / "*.parquet"
    return f"from read_parquet('{files}', hive_partitioning = false)"


def lineitem(root: Path, scale: float, codec: str) -> None:
    raw = root.with_suffix(".raw")
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = [f"--scale-factor={2 * scale}", "--tables=lineitem", f"--output-dir={raw}"]
    subprocess.run([generator, "parquet", *options], check=True, capture_output=True)
    split(root, f"from '{raw}/lineitem.parquet'", [3000], codec)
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


def spark_written(root: Path, scale: float, codec: str, delete: str = "") -> None:
    spark = spark_session(DATA / "scratch")
    writer = spark.read.parquet(str(table("stream", scale))).write.format("delta")
    writer = writer.option("maxRecordsPerFile", 2560).option("compression", codec)
    writer = writer.option("delta.enableDeletionVectors", bool(delete))
    writer.partitionBy("sale_date").save(str(root))
    if delete:
        spark.sql(f"delete from delta.`{root}` where {delete}")
    spark.stop()


def workload(name: str) -> Builder:
    files, rows = make.WORKLOADS[name]
    return lambda root, scale, codec: make.build(root, int(files * scale), rows, 1, codec)


def resplit(*file_rows: int, **options: Any) -> Builder:
    """The rows of `stream`, in one partition."""
    return lambda root, scale, codec: split(root, stream_rows(scale), file_rows, codec, **options)


def generated(columns: str, rows: int, rows_per_file: int) -> Builder:
    return lambda root, scale, codec: split(
        root, f"select {columns} from range({int(rows * scale)})", [rows_per_file], codec
    )


SHAPES: dict[str, Builder] = {
    **{name: workload(name) for name in make.WORKLOADS},
    "single": resplit(1280),
    "batches": resplit(64_000),
    "large": resplit(256_000),
    # Files of 2 to 30 MB in Snappy, as a second round of compaction finds them.
    "mixed": resplit(30_000, 480_000, 60_000, 120_000, 240_000),
    "deltas": resplit(6500, **DELTA_ENCODED),
    "spark": spark_written,
    "wide": generated(WIDE, 1_000_000, 1000),
    "nested": generated(NESTED, 5_000_000, 1500),
    "strings": generated(STRINGS, 800_000, 200),
    "tpch": lineitem,
    "deletes": functools.partial(spark_written, delete="customer_id % 20 = 0"),
}


def codec_of(name: str) -> str:
    """A shape is in Snappy unless its name ends in another codec, as `stream-zstd` does."""
    return name.partition("-")[2] or "snappy"


def table(name: str, scale: float = 1.0) -> Path:
    """Returns a table, building it the first time."""
    root = DATA / (name if scale == 1 else f"{name}-x{scale:g}")
    if not root.exists():
        unfinished = root.with_name(root.name + "-unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        SHAPES[name.partition("-")[0]](unfinished, scale, codec_of(name))
        unfinished.rename(root)
    return root

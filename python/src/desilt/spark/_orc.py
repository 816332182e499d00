"""Rewrites the tasks of an ORC folder with Spark's reader and writer."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from desilt.errors import RefusedError
from desilt.spark._jvm import hadoop_conf, summarize

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameReader, SparkSession
    from pyspark.sql.types import DataType

READING = {
    "ignoreCorruptFiles": "false",
    "ignoreMissingFiles": "false",
    # Names are taken as they are: not as partition values, and not as patterns.
    "recursiveFileLookup": "true",
    "__globPaths__": "false",
}
ORC_CODECS = {"gzip": "zlib", "lz4_raw": "lz4"}


def rewrite_orc(spark: SparkSession, plan_file: Path) -> Iterator[dict[str, Any]]:
    """Returns, for each task, what `desilt task` would print."""
    header, *lines = plan_file.read_bytes().splitlines()
    plan = json.loads(header)
    if plan["order"]:
        raise RefusedError(f"{plan['table']} holds ORC files, which can be merged but not ordered")
    return _run_all(_own_session(spark), plan, lines)


def _own_session(spark: Any) -> SparkSession:
    """Returns a copy of the session, with its credentials, whose settings are ours to change."""
    session: SparkSession = type(spark)(spark.sparkContext, spark._jsparkSession.cloneSession())
    settings = {
        "spark.sql.orc.impl": "native",
        "spark.sql.legacy.allowHashOnMapType": "true",
        # By default, looking up each file is a Spark task of its own.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(
            spark.sparkContext.defaultParallelism
        ),
    }
    for key, value in settings.items():
        session.conf.set(key, value)
    return session


def _run_all(
    spark: SparkSession, plan: dict[str, Any], lines: list[bytes]
) -> Iterator[dict[str, Any]]:
    def run(line: bytes) -> dict[str, Any]:
        task = json.loads(line)
        try:
            added = _rewrite(spark, task, plan["layout"].get("codec"))
        except Exception as error:
            where = task["label"] or plan["table"]
            return {"error": {"message": f"{where} was left as it is: {summarize(error)}"}}
        # Files without rows stay, since they may be all that records the columns.
        kept = [] if added else list(range(len(task["inputs"])))
        return {"plan": plan["id"], "tasks": [{"task": task["task"], "added": added, "kept": kept}]}

    # One task keeps only as many cores busy as it has outputs.
    with ThreadPoolExecutor(min(spark.sparkContext.defaultParallelism, 64)) as pool:
        yield from pool.map(run, lines)


def _rewrite(spark: SparkSession, task: dict[str, Any], codec: str | None) -> list[dict[str, Any]]:
    inputs = [_url(file["path"]) for file in task["inputs"]]
    folder = f"{task['dir']}/{uuid.uuid4()}"
    schema = _common_schema(spark, inputs)
    codec = codec or _codec_of(spark, inputs[-1])
    rows = _reader(spark).schema(schema).orc(inputs).coalesce(task["outputs"])
    writer = rows.write.option("maxRecordsPerFile", 0)
    writer.orc(_url(folder), compression=ORC_CODECS.get(codec, codec))

    exact = _reader(spark).schema(_with_times_as_text(schema))
    before = _digest(exact.orc(inputs))
    after = _digest(exact.orc(_url(folder)))
    if _totals(before) != _totals(after):
        raise RefusedError("Spark would change its values, as by dropping a time's nanoseconds")
    return [{"path": f"{folder}/{f['name']}", "size": f["size"], "rows": f["rows"]} for f in after]


def _totals(files: list[Any]) -> tuple[int, Any]:
    """Adds up the row counts and the checksums that `_digest` returned."""
    return sum(file["rows"] for file in files), sum(file["hash"] for file in files)


def _url(path: str) -> str:
    """Keeps a local path from being looked for in the cluster's default file system."""
    return path if "://" in path else f"file:///{path.removeprefix('/')}"


def _reader(spark: SparkSession) -> DataFrameReader:
    return spark.read.options(**READING)


def _common_schema(spark: SparkSession, inputs: list[str]) -> Any:
    """Returns the newest file's columns. Hive and Trino read by position, so none may be added."""
    newest = _reader(spark).orc(inputs[-1]).schema
    merged = _reader(spark).orc(inputs, mergeSchema=True).schema
    differing = _columns(merged) - _columns(newest)
    if differing:
        raise RefusedError(f"the newest file lacks the column {min(differing)} of an older one")
    return newest


def _columns(schema: Any) -> set[str]:
    return {field.simpleString().lower() for field in schema}


def _codec_of(spark: Any, url: str) -> str:
    orc = spark._jvm.org.apache.orc.OrcFile
    options = orc.readerOptions(hadoop_conf(spark))
    reader = orc.createReader(spark._jvm.org.apache.hadoop.fs.Path(url), options)
    try:
        return str(reader.getCompressionKind().name()).lower()
    finally:
        reader.close()


def _with_times_as_text(kind: DataType) -> Any:
    """ORC's own conversion to text keeps the nanoseconds that Spark's timestamps lack."""
    from pyspark.sql import types

    match kind:
        case types.TimestampType():
            return types.StringType()
        case types.ArrayType():
            return types.ArrayType(_with_times_as_text(kind.elementType))
        case types.MapType():
            return types.MapType(*map(_with_times_as_text, (kind.keyType, kind.valueType)))
        case types.StructType():
            fields = [types.StructField(f.name, _with_times_as_text(f.dataType)) for f in kind]
            return types.StructType(fields)
    return kind


def _digest(rows: DataFrame) -> list[Any]:
    """Returns the name, size, row count and checksum of each file that has rows."""
    hashed = rows.selectExpr(
        "_metadata.file_path as path",
        "_metadata.file_name as name",
        "_metadata.file_size as size",
        "cast(xxhash64(*) as decimal(38)) as hash",
    )
    totals = hashed.groupBy("path", "name", "size").agg({"*": "count", "hash": "sum"})
    return totals.withColumnsRenamed({"count(1)": "rows", "sum(hash)": "hash"}).collect()

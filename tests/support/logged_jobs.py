"""Runs small writes in a Spark of their own, which keeps an event log, in the folder given."""

import sys
from pathlib import Path

from support.spark import start_spark

ADAPTIVE = "spark.sql.adaptive.enabled"
ADVISORY = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
COALESCE = "spark.sql.adaptive.coalescePartitions."
PARTITIONS = 24
# How many tables read_all writes, before all other writes.
READ_TABLES = 3

# Each job shuffles the same 3 MB or so, under these settings.
SHUFFLES = {
    "defaults": {},
    "aqe-off": {ADAPTIVE: "false"},
    "coalescing-off": {COALESCE + "enabled": "false"},
    "size-first": {COALESCE + "parallelismFirst": "false"},
    "small-advisory": {ADVISORY: "600k", COALESCE + "minPartitionSize": "1b"},
    "tiny-advisory": {ADVISORY: "10k", COALESCE + "minPartitionSize": "1b"},
    "least-count": {COALESCE + "minPartitionNum": "7", COALESCE + "minPartitionSize": "1b"},
}


def write_all(spark, out):
    rows = spark.range(0, 80_000, 1, 2).selectExpr("md5(string(id)) as ref")
    for name, conf in SHUFFLES.items():
        for key, value in conf.items():
            spark.conf.set(key, value)
        rows.repartition("ref").write.parquet(str(out / name))
        for key in conf:
            spark.conf.unset(key)
    few = spark.range(0, 200, 1, 2).selectExpr("md5(string(id)) as ref")
    few.write.parquet(str(out / "no-shuffle"))
    few.repartition(5).write.parquet(str(out / "stated-count"))
    few.distinct().write.format("delta").save(str(out / "delta"))
    stream = spark.readStream.schema("ref string").parquet(str(out / "no-shuffle"))
    spark.conf.set("spark.sql.shuffle.partitions", "3")
    writer = stream.distinct().writeStream.option("checkpointLocation", str(out / "checkpoint"))
    writer.trigger(availableNow=True).start(str(out / "stream")).awaitTermination()


def read_all(spark, out):
    """Runs the same filters on a table of each format."""
    rows = spark.range(0, 20, 1, 1).selectExpr("id", "string(id) as name", "id % 2 as part")
    spark.conf.set("spark.sql.catalog.read", "org.apache.iceberg.spark.SparkCatalog")
    spark.conf.set("spark.sql.catalog.read.type", "hadoop")
    spark.conf.set("spark.sql.catalog.read.warehouse", str(out / "read"))
    rows.writeTo("read.db.berg").partitionedBy("part").create()
    tables = [spark.table("read.db.berg")]
    for kind in ("delta", "parquet"):
        rows.write.format(kind).partitionBy("part").save(str(out / "read" / kind))
        tables.append(spark.read.format(kind).load(str(out / "read" / kind)))
    for table in tables:
        table.where("id between 3 and 9 and name in ('3', '5') and part = 1").collect()


def recompress(jvm, log, out):
    """Copies the log through each of Spark's other codecs, as its own listener would write it."""
    codecs = jvm.org.apache.spark.io
    conf = jvm.org.apache.spark.SparkConf()
    for name, codec in [
        ("plain", None),
        ("app.lz4", codecs.LZ4CompressionCodec),
        ("app.lzf", codecs.LZFCompressionCodec),
        ("app.snappy", codecs.SnappyCompressionCodec),
    ]:
        zstd = codecs.ZStdCompressionCodec(conf)
        source = zstd.compressedContinuousInputStream(jvm.java.io.FileInputStream(str(log)))
        target = jvm.java.io.FileOutputStream(str(out / name))
        target = codec(conf).compressedOutputStream(target) if codec else target
        source.transferTo(target)
        target.close()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "logs").mkdir()
    session = start_spark(
        folder,
        {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(folder / "logs"),
            "spark.sql.shuffle.partitions": str(PARTITIONS),
        },
    )
    java = session._jvm
    read_all(session, folder)
    write_all(session, folder)
    session.stop()
    (part,) = folder.glob("logs/*/events_*")
    recompress(java, part, folder)

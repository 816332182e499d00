"""One job for each writer that `why` advises. It writes badly, or with a remedy pasted into it."""

import contextlib
import re
import uuid
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

from support.iceberg import CATALOG, local
from support.remedies import paste
from support.service import wait_for

COLUMNS = {"id": "long", "ref": "string", "day": "date"}
DDL = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
SCHEMA = pa.schema({"id": pa.int64(), "ref": pa.string(), "day": pa.date32()})


@contextlib.contextmanager
def settings(spark, conf=None):
    """Also takes back whatever a remedy sets."""
    before = spark.conf.getAll
    try:
        for key, value in (conf or {}).items():
            spark.conf.set(key, value)
        yield
    finally:
        after = spark.conf.getAll
        for key in after.keys() - before.keys():
            spark.conf.unset(key)
        for key, value in before.items():
            if after.get(key) != value:
                spark.conf.set(key, value)


def wide_shuffle(tasks):
    """Tiny shuffles and files stand in for large ones only if Spark leaves them apart."""
    return {
        "spark.sql.shuffle.partitions": tasks,
        "spark.sql.adaptive.coalescePartitions.minPartitionSize": "1b",
        "spark.sql.adaptive.coalescePartitions.minPartitionNum": 100,
        "spark.sql.files.openCostInBytes": "1g",
    }


def ids_in(file):
    return pq.ParquetFile(file).read(["id"])["id"].to_pylist()


class Table:
    """The job's table, as readers other than Desilt see it."""

    def __init__(self, format, root, catalog, partition_by):
        self.format = format
        self.path = root / "sales"
        self.partition_by = [partition_by] if partition_by else []
        self.identifier = f"db.t{uuid.uuid4().hex[:8]}"
        self.catalog = catalog
        self.sql_name = None
        if format == "iceberg":
            # Spark would otherwise shuffle by partition, and could not fan out.
            properties = {"write.distribution-mode": "none"}
            table = catalog.create_table(self.identifier, SCHEMA, properties=properties)
            if partition_by:
                table.update_spec().add_identity(partition_by).commit()
            self.path = local(table.location())

    @property
    def name(self):
        return f"{CATALOG}.{self.identifier}" if self.format == "iceberg" else str(self.path)

    def iceberg(self):
        return self.catalog.load_table(self.identifier)

    def files(self):
        if self.format == "iceberg":
            return {local(task.file.file_path) for task in self.iceberg().scan().plan_files()}
        if (self.path / "_delta_log").exists():
            return {Path(unquote(uri)) for uri in DeltaTable(self.path).file_uris()}
        return set(self.path.rglob("*.parquet"))

    def ids(self):
        return sorted(value for file in self.files() for value in ids_in(file))

    def files_with(self, ids):
        return {file for file in self.files() if ids_in(file)[0] in ids}

    def follow(self, remedy):
        """Does what a remedy for over-partitioning tells the table's users to do."""
        copy = re.search(r'--out (\S+)|rewrite\.save\("(.*)"\)', remedy["code"])
        if copy:
            self.path = Path(copy[1] or copy[2])
            self.sql_name = None
        self.partition_by = []


class Job:
    """`write` and `merge` make one commit. `spread` is how many files it would give a partition."""

    def __init__(self, table, scratch, spark=None):
        self.table = table
        self.scratch = scratch
        self.spark = spark

    def code_of(self, remedy):
        return remedy["code"]


class SparkBatch(Job):
    def stage(self, rows, spread, folder):
        folder.mkdir(parents=True, exist_ok=True)
        size = -(-len(rows) // spread)
        for first in range(0, len(rows), size):
            pq.write_table(rows.slice(first, size), folder / f"{uuid.uuid4()}.parquet")
        return str(folder)

    def frame(self, rows, spread):
        """It is spread by a shuffle, which some remedies need."""
        source = self.stage(rows, 1, self.scratch / str(uuid.uuid4()))
        df = self.spark.read.schema(DDL).parquet(source)
        return df.dropDuplicates(["id"]) if spread > 1 else df

    def paste(self, remedy, df):
        names = {"df": df, "spark": df.sparkSession}
        return paste(remedy, **names) if remedy else names

    def write(self, rows, spread=1, remedy=None):
        is_plain = spread == 1 and not remedy
        with contextlib.nullcontext() if is_plain else settings(self.spark, wide_shuffle(spread)):
            self.save(self.paste(remedy, self.frame(rows, spread)))

    def save(self, names):
        if self.table.format == "iceberg":
            return names["df"].writeTo(self.table.name).append()
        writer = names["df"].write.format(self.table.format)
        if self.table.partition_by:
            writer = writer.partitionBy(*self.table.partition_by)
        return names.get("writer", writer).mode("append").save(str(self.table.path))

    def rearrange(self, remedy, rows, spread):
        """Applies a remedy for over-partitioning, and writes once more."""
        self.table.follow(remedy)
        code = remedy["code"] if remedy["language"] == "python" else ""
        added = remedy["trade_off"].partition(", or add: ")[2]
        self.write(rows, spread, {"code": f"{code}\n{added}"})

    def merge(self, rows, spread=1, remedy=None):
        with settings(self.spark, wide_shuffle(spread)):
            self.merge_frame(self.frame(rows, spread), remedy)

    def merge_frame(self, df, remedy):
        names = self.paste(remedy, df)
        if remedy and "MERGE INTO" in self.code_of(remedy):
            return
        names["df"].createOrReplaceTempView("changes")
        df.sparkSession.sql(
            f"merge into {self.target()} t using changes c on t.id = c.id"
            " when matched then update set * when not matched then insert *"
        )

    def read_folder(self):
        is_delta = (self.table.path / "_delta_log").exists()
        reader = self.spark.read.format("delta" if is_delta else "parquet")
        return reader.load(self.table.name)

    def target(self):
        if self.table.format == "delta":
            return f"delta.`{self.table.path}`"
        return self.table.name


class SparkSQL(SparkBatch):
    def code_of(self, remedy):
        return remedy["code"] if remedy["language"] == "shell" else remedy.get("sql")

    def paste(self, remedy, df):
        df.createOrReplaceTempView("new_rows")
        query = "SELECT * FROM new_rows"
        for statement in remedy["sql"].split(";\n") if remedy else []:
            if statement.startswith("SELECT"):
                query = statement
            else:
                self.spark.sql(statement)
        return {"query": query, "df": self.spark.sql(query)}

    def target(self):
        table = self.table
        if table.format == "iceberg":
            return table.name
        if not table.sql_name:
            table.sql_name = f"t{uuid.uuid4().hex[:8]}"
            layout = "".join(f"partitioned by ({column})" for column in table.partition_by)
            self.spark.sql(
                f"create table {table.sql_name} ({DDL}) using {table.format} {layout}"
                f" location '{table.path}'"
            )
        return table.sql_name

    def save(self, names):
        self.spark.sql(f"insert into {self.target()} (id, ref, day) {names['query']}")

    def rearrange(self, remedy, rows, spread):
        self.table.follow(remedy)
        (hint,) = re.findall(r"/\*.*\*/", remedy["trade_off"])
        statements = [remedy["sql"]] if "sql" in remedy else []
        statements.append(f"SELECT {hint} * FROM new_rows")
        self.write(rows, spread, {"sql": ";\n".join(statements)})


class SparkStream(SparkBatch):
    """Each write restarts the stream from its checkpoint, and lets it run one batch."""

    def frame(self, rows, spread):
        source = self.stage(rows, spread, self.scratch / "source")
        return self.spark.readStream.schema(DDL).parquet(source)

    def save(self, names):
        writer = names.get("writer", names["df"].writeStream)
        if "rewrite" not in names:
            writer = writer.format(self.table.format)
        if self.table.partition_by and self.table.format != "iceberg":
            writer = writer.partitionBy(*self.table.partition_by)
        self.run_batch(writer, self.table)

    def run_batch(self, writer, table=None):
        writer = writer.option("checkpointLocation", str(self.scratch / "checkpoint"))
        if table and table.format == "iceberg":
            query = writer.toTable(table.name)
        else:
            query = writer.start(table and table.name)

        def has_written():
            return any("addBatch" in progress["durationMs"] for progress in query.recentProgress)

        try:
            wait_for(lambda: query.awaitTermination(0.01) or has_written())
        finally:
            query.stop()

    def merge(self, rows, spread=1, remedy=None):
        def merge_batch(df, _):
            self.merge_frame(df, remedy)

        with settings(self.spark, wide_shuffle(spread)):
            self.run_batch(self.frame(rows, spread).writeStream.foreachBatch(merge_batch))


class Frames(Job):
    """A Python job that holds its rows in Polars or pandas."""

    def __init__(self, table, scratch, library):
        super().__init__(table, scratch)
        self.library = library

    def frame(self, rows):
        return pl.from_arrow(rows) if self.library == "polars" else rows.to_pandas()

    def names(self):
        return {}

    def write(self, rows, spread=1, remedy=None):
        if not remedy:
            return self.append(rows, spread)
        names = paste(remedy, df=self.frame(rows), **self.names())
        if "collect" in names:
            size = -(-len(rows) // spread)
            for first in range(0, len(rows), size):
                names["collect"](self.frame(rows.slice(first, size)))
            return names["flush"]()
        if "write_deltalake" not in names:
            self.append(rows, 1)
        return None

    def merge(self, rows, spread=1, remedy=None):
        if remedy:
            self.write(rows, spread, remedy)
        else:
            self.upsert(rows)

    def rearrange(self, remedy, rows, spread):
        self.table.follow(remedy)
        names = paste(remedy, **self.names()) if remedy["language"] == "python" else {}
        if "prepare" in names:
            write_deltalake(self.table.path, names["prepare"](self.frame(rows)), mode="append")
        else:
            self.append(rows, 1)


class DeltaRS(Frames):
    def append(self, rows, spread):
        options = {"partition_by": self.table.partition_by or None}
        if spread > 1:
            options["target_file_size"] = 1000
        if self.library == "polars":
            self.frame(rows).write_delta(
                self.table.path, mode="append", delta_write_options=options
            )
        else:
            write_deltalake(self.table.path, self.frame(rows), mode="append", **options)

    def upsert(self, rows):
        merge = DeltaTable(self.table.path).merge(self.frame(rows), "t.id = s.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()


class PyIceberg(Frames):
    def names(self):
        return {"table": self.table.iceberg()}

    def append(self, rows, spread):
        table = self.table.iceberg()
        if spread > 1:
            with table.transaction() as change:
                change.set_properties({"write.target-file-size-bytes": 100_000})
        table.append(rows)

    def upsert(self, rows):
        self.table.iceberg().upsert(rows, join_cols=["id"])


class FolderWriter(Frames):
    def append(self, rows, spread):
        path = self.table.path
        path.mkdir(exist_ok=True)
        if not self.table.partition_by:
            self.write_file(rows, path)
        elif self.library == "pandas":
            self.frame(rows).to_parquet(path, partition_cols=self.table.partition_by)
        else:
            (column,) = self.table.partition_by
            for (value,), part in self.frame(rows).group_by(column):
                (path / f"{column}={value}").mkdir(exist_ok=True)
                self.write_file(part.drop(column).to_arrow(), path / f"{column}={value}")

    def write_file(self, rows, folder):
        frame = self.frame(rows)
        write = frame.write_parquet if self.library == "polars" else frame.to_parquet
        write(folder / f"{uuid.uuid4()}.parquet")

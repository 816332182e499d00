"""Iceberg tables that Spark, PyIceberg and desilt reach through one catalog."""

import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException, ValidationException

from support.rows import bag, spark_rows
from support.subjects import SCHEMA, as_arrow

CATALOG = "lake"
FILE_PATH = 2147483546
POS = 2147483545


def catalog_env(properties):
    """Spells a catalog's properties as PyIceberg's environment variables."""
    return {
        f"PYICEBERG_CATALOG__LAKE__{key.replace('.', '__').replace('-', '_').upper()}": value
        for key, value in properties.items()
    }


def sqlite_properties(root):
    root.mkdir(parents=True, exist_ok=True)
    return {"uri": f"sqlite:///{root}/catalog.db", "warehouse": f"file://{root}"}


def local(path):
    return Path(path.removeprefix("file:"))


class IcebergSubject:
    """A table that PyIceberg writes and judges, as in subjects.py."""

    conflicts = (CommitFailedException, ValidationException)

    def __init__(self, root, properties=None):
        self.root = Path(root)
        self.properties = properties or sqlite_properties(self.root)
        self.catalog = load_catalog(CATALOG, **self.properties)
        self.catalog.create_namespace_if_not_exists("db")
        self.identifier = f"db.t{uuid.uuid4().hex[:8]}"
        self.name = f"{CATALOG}.{self.identifier}"
        self.env = catalog_env(self.properties)

    def load(self):
        if self.properties.get("uri", "").startswith("sqlite"):
            # A test may have replaced the database file.
            self.catalog.engine.dispose()
        return self.catalog.load_table(self.identifier)

    def create(self, rows, **properties):
        table = self.catalog.create_table(self.identifier, SCHEMA, properties=properties)
        with table.update_spec() as spec:
            spec.add_identity("part")
        table.append(as_arrow(rows))

    def append(self, rows):
        self.load().append(as_arrow(rows))

    def delete(self, low, high):
        self.load().delete(f"id >= {low} and id < {high}")

    def merge(self, rows):
        keys = ", ".join(str(row[0]) for row in rows)
        self.load().overwrite(as_arrow(rows), f"id in ({keys})")

    def rows(self):
        found = self.load().scan(selected_fields=tuple(SCHEMA.names)).to_arrow()
        return sorted(zip(*found.to_pydict().values(), strict=True))

    def live_files(self):
        return sorted(Path(task.file.file_path).name for task in self.load().scan().plan_files())

    def stored_files(self):
        return sorted(path.name for path in self.root.rglob("*.parquet"))


class Lake:
    """A SQLite catalog that Spark has too."""

    def __init__(self, spark, root):
        self.spark = spark
        self.root = root
        self.java = spark._jvm.org.apache.iceberg
        self.properties = sqlite_properties(root)
        self.env = catalog_env(self.properties)
        self.catalog = load_catalog(CATALOG, **self.properties)
        self.catalog.create_namespace("db")
        settings = {"type": "jdbc", "uri": f"jdbc:sqlite:{root}/catalog.db"}
        self.add_catalog(CATALOG, settings | {"warehouse": self.properties["warehouse"]})

    def add_catalog(self, name, settings):
        self.spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
        for key, value in (settings | {"cache-enabled": "false"}).items():
            self.spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)

    def create(self, columns, partitioning="", version=2, **properties):
        table = SparkTable(self, f"db.t{uuid.uuid4().hex[:8]}")
        modes = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}
        properties = (modes if version > 1 else {}) | {"format-version": version} | properties
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        partitioned = f"partitioned by ({partitioning})" if partitioning else ""
        table.sql(
            f"create table $t ({columns}) using iceberg {partitioned} tblproperties ({listed})"
        )
        return table


class SparkTable:
    def __init__(self, lake, identifier):
        self.lake = lake
        self.identifier = identifier
        self.name = f"{CATALOG}.{identifier}"

    def sql(self, *statements):
        """Runs statements in which $t is the table, and returns the rows of the last."""
        for statement in statements:
            rows = self.lake.spark.sql(statement.replace("$t", self.name)).collect()
        return rows

    def rows(self, query="select * from $t"):
        return spark_rows(self.lake.spark.sql(query.replace("$t", self.name)))

    def ids(self):
        return sorted(row.id for row in self.sql("select id from $t"))

    def load(self):
        return self.lake.catalog.load_table(self.identifier)

    def pyiceberg_rows(self):
        return bag(self.load().scan().to_arrow().to_pylist())

    def java(self):
        spark = self.lake.spark._jsparkSession
        return self.lake.java.spark.Spark3Util.loadIcebergTable(spark, self.name)

    @property
    def root(self):
        return local(self.load().location())

    def files(self, content=0):
        """The live data files, position deletes (1) or equality deletes (2), oldest first."""
        table = self.load()
        entries = [
            entry
            for manifest in table.current_snapshot().manifests(table.io)
            for entry in manifest.fetch_manifest_entry(table.io)
            if entry.data_file.content == content
        ]
        entries.sort(key=lambda entry: (entry.sequence_number, entry.data_file.file_path))
        return [entry.data_file for entry in entries]

    def delete_keys(self, keys, ids, partition=None, spec=None):
        """Commits equality deletes, as Flink would. Spark cannot write them."""
        array = self.lake.spark._sc._gateway.new_array(self.lake.spark._jvm.int, len(ids))
        for at, one in enumerate(ids):
            array[at] = one
        self._commit_deletes(keys, lambda file: file.ofEqualityDeletes(array), partition, spec)

    def delete_positions(self, positions, partition=None):
        """Commits position deletes whose entry does not say which data files they name."""
        paths, rows = zip(*sorted(positions), strict=True)
        deletes = with_ids(file_path=(FILE_PATH, pa.array(paths)), pos=(POS, pa.array(rows)))
        self._commit_deletes(deletes, lambda file: file.ofPositionDeletes(), partition, None)

    def _commit_deletes(self, rows, of_kind, partition, spec):
        table = self.java()
        path = self.root / "data" / f"deletes-{uuid.uuid4()}.parquet"
        path.parent.mkdir(exist_ok=True)
        pq.write_table(rows, path)
        spec = table.spec() if spec is None else table.specs().get(spec)
        file = of_kind(self.lake.java.FileMetadata.deleteFileBuilder(spec))
        file = file.withPath(f"file://{path}").withFileSizeInBytes(path.stat().st_size)
        if partition:
            file = file.withPartitionPath(partition)
        table.newRowDelta().addDeletes(file.withRecordCount(len(rows)).build()).commit()


def field(name, kind, field_id):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})


def with_ids(**columns):
    """Builds an Arrow table from columns given as (field id, values)."""
    fields = [field(name, values.type, number) for name, (number, values) in columns.items()]
    return pa.table([values for _, values in columns.values()], schema=pa.schema(fields))

"""Merge-on-read tables that Spark merges into, with a model of the rows that they must hold."""

import random

from deltalake import DeltaTable

ROWS = 400
FILES = 4
MERGE = """
    merge into $t t using (select * from values {rows} as s(id, value)) s on t.id = s.id
    when matched and s.value < 0 then delete
    when matched then update set value = s.value
    when not matched and s.value >= 0 then insert (id, value) values (s.id, s.value)
"""


class Target:
    def fill(self):
        self.sql(f"insert into $t select id, 0 from range(0, {ROWS}, 1, {FILES})")
        self.expected = dict.fromkeys(range(ROWS), 0)
        self.random = random.Random(7)
        self.merges = 0

    def sql(self, statement):
        return self.spark.sql(statement.replace("$t", self.identifier)).collect()

    def merge(self):
        """Updates, deletes and inserts random rows."""
        self.merges += 1
        ids = self.random.sample(range(ROWS + 20), 30)
        changes = {id: self.random.choice([self.merges, self.merges, -1]) for id in ids}
        self.sql(MERGE.format(rows=", ".join(f"({id}, {value})" for id, value in changes.items())))
        merged = self.expected | changes
        self.expected = {id: value for id, value in merged.items() if value >= 0}

    def state_gap(self, seconds):
        self.sql(f"alter table $t set tblproperties ('desilt.merge-gap' = '{seconds}s')")

    def check_rows(self):
        rows = self.sql("select id, value from $t")
        assert sorted(map(tuple, rows)) == sorted(self.expected.items())

    def lineage(self):
        """Each row with its id and version, where the table keeps them."""
        return sorted(map(tuple, self.sql(f"select id, value{self.lineage_columns} from $t")))


class DeltaTarget(Target):
    lineage_columns = ", _metadata.row_id, _metadata.row_commit_version"

    def __init__(self, spark, path):
        self.spark = spark
        self.name = str(path)
        self.identifier = f"delta.`{path}`"
        self.root = path
        self.env = {}
        features = ["DeletionVectors", "RowTracking", "ChangeDataFeed"]
        properties = ", ".join(f"delta.enable{feature} = true" for feature in features)
        self.sql(f"create table $t (id long, value long) using delta tblproperties ({properties})")
        self.fill()

    def data_files(self):
        return len(DeltaTable(self.name).file_uris())

    def delete_files(self):
        return len(DeltaTable(self.name).deletion_vectors().read_all())

    def compactions(self):
        return sum(c["operation"] == "OPTIMIZE" for c in DeltaTable(self.name).history())


class IcebergTarget(Target):
    def __init__(self, lake, version):
        self.spark = lake.spark
        self.table = lake.create("id long, value long", version=version)
        self.name = self.table.name
        self.identifier = self.table.name
        self.root = self.table.root
        self.env = lake.env
        self.lineage_columns = ", _row_id, _last_updated_sequence_number" if version >= 3 else ""
        self.fill()

    def use_default_catalog(self):
        """Goes on in a session whose catalog has the default settings, and so caches tables."""
        prefix = "spark.sql.catalog.lake"
        session = self.spark.newSession()
        for key in (prefix, f"{prefix}.type", f"{prefix}.uri", f"{prefix}.warehouse"):
            session.conf.set(key, self.spark.conf.get(key))
        self.spark = session

    def data_files(self):
        return len(self.table.files())

    def delete_files(self):
        return len(self.table.files(1))

    def compactions(self):
        snapshots = self.table.load().snapshots()
        return sum(s.summary.operation.value == "replace" for s in snapshots)

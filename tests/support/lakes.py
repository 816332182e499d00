"""Builds lakes whose tables lie in, copy and refer to one another, and lets time pass in them."""

import json
import os
import random
import re
import shutil
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog import load_catalog

from support.iceberg import CATALOG, catalog_env, local, sqlite_properties
from support.paimon import read_paimon, write_paimon
from support.rows import bag, delta_rs_rows, duckdb_rows
from support.subjects import SCHEMA, as_arrow

DAY = 86400
TIMES = re.compile(r'("(?:deletionTimestamp|timestamp-ms|last-updated-ms)": ?)(\d+)')
USERS_FILES = [
    "README.md",
    "export.parquet",
    "part=a/notes.txt",
    "data/backup.parquet",
    "metadata/schema.avro",
    "export/part-00000-{}-c000.snappy.parquet",
    "old/part=a/00000-0-{}.parquet",
    "stream/offsets/0",
    "stream/state/0/0/1.delta",
    "reports/q1.pdf.metadata.json",
]


def files_in(root):
    return {path for path in root.rglob("*") if path.is_file()}


def pass_time(root, days=10):
    """Dates back every file, every removal in a Delta log and every Iceberg snapshot."""
    for path in files_in(root):
        if path.is_symlink() or path.name.endswith(".json.crc"):
            continue
        modified = min(path.stat().st_mtime, time.time()) - days * DAY
        if path.suffix == ".json":
            text = TIMES.sub(lambda m: f"{m[1]}{int(m[2]) - days * DAY * 1000}", path.read_text())
            path.write_text(text)
            path.with_name(f".{path.name}.crc").unlink(missing_ok=True)
        os.utime(path, (modified, modified))


def forget_last_commit(table):
    """Leaves a Delta table as if its last writer had been killed just before the commit."""
    version = max((table / "_delta_log").glob("*.json")).stem
    for path in (table / "_delta_log").glob(f"*{version}*"):
        path.unlink()


def shallow_clone(source, target):
    """Writes the log that Spark's SHALLOW CLONE does, for a table's first version."""
    actions = []
    for line in (source / "_delta_log" / f"{0:020}.json").read_text().splitlines():
        action = json.loads(line)
        if "add" in action:
            action["add"]["path"] = f"file:{source}/{action['add']['path']}"
        if "metaData" in action:
            action["metaData"]["id"] = str(uuid.uuid4())
        actions.append(json.dumps(action) + "\n")
    (target / "_delta_log").mkdir(parents=True)
    (target / "_delta_log" / f"{0:020}.json").write_text("".join(actions))


@dataclass(eq=False)
class Member:
    """A table of a lake."""

    format: str
    # How desilt is told of it, and how its own engine reads it.
    name: str
    root: Path
    read: object
    # What a vacuum must delete, unless the table is entangled with another.
    garbage: set = field(default_factory=set)
    entangled: bool = False
    # The table needs files of another that cannot see it, so only `auto` protects it.
    unseen: bool = False
    # Desilt's search stops at the table that this one lies in.
    nested: bool = False
    first_metadata: str = ""


class Lake:
    def __init__(self, desilt, root, seed=0):
        self.desilt = desilt
        self.root = root / "lake"
        self.seed = seed
        self.random = random.Random(seed)
        self.root.mkdir()
        properties = sqlite_properties(root / "catalog")
        self.env = catalog_env(properties)
        self.catalog = load_catalog(CATALOG, **properties)
        self.catalog.create_namespace("db")
        self.members = []
        self.users_files = set()
        self.serial = 0

    def rows(self):
        self.serial += 2
        return as_arrow([(self.serial, "a", 1), (self.serial + 1, "b", 2)])

    def new_name(self):
        self.serial += 1
        return f"t{self.serial}"

    def new_folder(self, nest=True):
        """Returns a free folder, which is often inside a table."""
        if nest and self.members and self.random.random() < 0.4:
            inside = self.random.choice(["", "", "_old", "data"])
            return self.random.choice(self.members).root / inside / self.new_name()
        return self.root / self.new_name()

    def join(self, member):
        member.nested = member.root.parent != self.root
        self.members.append(member)
        return member

    def join_delta(self, root, **facts):
        return self.join(Member("delta", str(root), root, lambda: delta_rs_rows(root), **facts))

    def join_iceberg(self, identifier, root, **facts):
        def read():
            return bag(self.catalog.load_table(identifier).scan().to_arrow().to_pylist())

        return self.join(Member("iceberg", f"{CATALOG}.{identifier}", root, read, **facts))

    def delta(self, root=None):
        """Adds a table with removed files, and the leftovers of delta-rs and Desilt."""
        root = root or self.new_folder()
        write_deltalake(root, self.rows(), partition_by=self.random.choice([None, ["part"]]))
        write_deltalake(root, self.rows(), mode="overwrite")
        write_deltalake(root, self.rows(), mode="append")
        self.desilt("compact", root)
        forget_last_commit(root)
        write_deltalake(root, self.rows(), mode="append")
        forget_last_commit(root)
        live = set(map(local, DeltaTable(root).file_uris()))
        return self.join_delta(root, garbage=set(root.rglob("*.parquet")) - live)

    def iceberg(self, root=None, **properties):
        """Adds a table with removed files, and the leftovers of PyIceberg."""
        root = root or self.new_folder()
        identifier = f"db.{self.new_name()}"
        if self.random.random() < 0.3:
            properties["write.object-storage.enabled"] = "true"
        table = self.catalog.create_table(
            identifier, SCHEMA, f"file://{root}", properties=properties
        )
        if self.random.random() < 0.5:
            with table.update_spec() as spec:
                spec.add_identity("part")
        table.append(self.rows())
        first_metadata = table.metadata_location
        garbage = {local(task.file.file_path) for task in table.scan().plan_files()}
        table.overwrite(self.rows())
        table.append(self.rows())
        before = files_in(root)
        table.transaction().append(self.rows())
        garbage |= files_in(root) - before
        return self.join_iceberg(identifier, root, garbage=garbage, first_metadata=first_metadata)

    def folder(self):
        root = self.new_folder()
        root.mkdir(parents=True)
        paths = [root / f"part-0000{n}-{uuid.uuid4()}-c000.parquet" for n in range(2)]
        for path in paths:
            pq.write_table(self.rows(), path)
        return self.join(Member("parquet", str(root), root, lambda: duckdb_rows(paths)))

    def paimon(self):
        warehouse = self.new_folder()
        root = write_paimon(warehouse, [[1], [2]])
        return self.join(Member("paimon", str(root), root, lambda: read_paimon(warehouse)))

    def original(self, kind):
        """Returns a table that has a history of its own, and marks it as entangled."""
        tables = [m for m in self.members if m.format == kind and m.garbage]
        source = self.random.choice(tables) if tables else getattr(self, kind)()
        source.entangled = True
        return source

    def clone(self):
        source = self.original("delta").root
        root = self.new_folder()
        shallow_clone(source, root)
        return self.join_delta(root, unseen=True)

    def delta_copy(self):
        source = self.delta(self.new_folder(nest=False))
        root = self.new_folder(nest=False)
        shutil.copytree(source.root, root)
        garbage = {root / path.relative_to(source.root) for path in source.garbage}
        return self.join_delta(root, garbage=garbage)

    def iceberg_copy(self):
        """Registers a copy of a table's metadata, which still names the original's files."""
        source = self.original("iceberg")
        root = self.new_folder(nest=False)
        (root / "metadata").mkdir(parents=True)
        copy = shutil.copy(local(source.first_metadata), root / "metadata")
        identifier = f"db.{self.new_name()}"
        self.catalog.register_table(identifier, f"file://{copy}")
        return self.join_iceberg(identifier, root, unseen=True)

    def second_entry(self):
        source = self.original("iceberg")
        identifier = f"db.{self.new_name()}"
        self.catalog.register_table(identifier, source.first_metadata)
        return self.join_iceberg(identifier, source.root, unseen=True)

    def same_folder(self):
        source = self.original(self.random.choice(["delta", "iceberg"]))
        self.iceberg(source.root).entangled = True

    def same_data_path(self):
        source = self.original("iceberg")
        guest = self.iceberg(**{"write.data.path": f"file://{source.root}/data"})
        guest.entangled = guest.unseen = True

    def importer(self):
        """Adds an Iceberg table of files that a Delta table no longer needs."""
        source = self.original("delta")
        root = self.new_folder()
        identifier = f"db.{self.new_name()}"
        paths = sorted(source.garbage)
        table = self.catalog.create_table(identifier, SCHEMA, f"file://{root}")
        table.add_files([f"file://{path}" for path in paths])
        return self.join_iceberg(identifier, root, unseen=True)

    def linked_folder(self):
        """Adds a plain folder of links to files that a Delta table no longer needs."""
        source = self.original("delta")
        root = self.new_folder()
        root.mkdir(parents=True)
        link = root / "latest.parquet"
        link.symlink_to(self.random.choice(sorted(source.garbage)))
        return self.join(
            Member("parquet", str(root), root, lambda: duckdb_rows([link]), unseen=True)
        )

    def scatter_users_files(self):
        for member in self.members:
            for name in self.random.sample(USERS_FILES, 3):
                path = member.root / name.format(uuid.uuid4())
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
                if path.suffix == ".parquet":
                    pq.write_table(self.rows(), path)
                self.users_files.add(path)

    def grow(self):
        """Adds tables of half the kinds, and then one of each format that stands alone.

        Seeds 0 and 1 have all the kinds between them, as have 2 and 3, and so on.
        """
        kinds = [self.delta, self.iceberg, self.folder, self.clone, self.delta_copy]
        kinds += [self.iceberg_copy, self.second_entry, self.same_folder, self.same_data_path]
        kinds += [self.importer, self.linked_folder, self.paimon]
        random.Random(self.seed // 2).shuffle(kinds)
        for kind in kinds[self.seed % 2 :: 2]:
            kind()
        self.delta(self.new_folder(nest=False))
        self.iceberg(self.new_folder(nest=False))
        self.scatter_users_files()

    def contents(self):
        return {member: member.read() for member in self.members}

    def auto(self, *args, code=0):
        roots = [self.root, CATALOG] if self.catalog.list_tables("db") else [self.root]
        return self.desilt("auto", *roots, "--once", *args, code=code, env=self.env)

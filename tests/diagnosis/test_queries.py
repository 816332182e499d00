"""`health --queries` and a dry run's lookups, judged by really applying each order."""

import itertools
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from support.iceberg import IcebergSubject, local
from support.remedies import in_shell
from support.tables import delta_of, live_files

ROWS, FILES = 48_000, 24
TARGET = ["--target-size", "128KB"]
# Each column's number of distinct values. sale_id follows the order of arrival.
DISTINCT = {
    "sale_id": ROWS,
    "store_id": 500,
    "customer_id": 20_000,
    "product_id": 3000,
    "quantity": 10,
    "price": 10_000,
    "discount": 4,
    "region": 12,
    "channel": 3,
    "clerk_id": 800,
}


def batches(count):
    """The table's rows, in so many deliveries."""
    draw = np.random.default_rng(1)
    columns = {name: draw.integers(values, size=ROWS) for name, values in DISTINCT.items()}
    rows = pa.table(columns | {"sale_id": np.arange(ROWS)})
    return [rows.slice(first, ROWS // count) for first in range(0, ROWS, ROWS // count)]


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return delta_of(tmp_path_factory.mktemp("lake") / "sales", batches(FILES))


def workload(weights, seed=1):
    """Returns 100 queries, each as (column, low, high)."""
    draw = random.Random(seed)
    queries = []
    for column in draw.choices(list(weights), list(weights.values()), k=100):
        low = draw.randrange(DISTINCT[column])
        queries.append((column, low, low + draw.choice([0, 0, DISTINCT[column] // 50])))
    return queries


def sql_file(path, queries, table="shop.sales"):
    path.write_text(
        "".join(
            f"SELECT sum(price) FROM {table} s WHERE s.{column} BETWEEN {low} AND {high};\n"
            for column, low, high in queries
        )
    )
    return path


def row_groups(files):
    """Returns the size of each, and its bounds by column."""
    groups = []
    for path in files:
        metadata = pq.read_metadata(path)
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = [group.column(i) for i in range(group.num_columns)]
            bounds = {c.path_in_schema: (c.statistics.min, c.statistics.max) for c in chunks}
            for channel in re.findall(r"channel=(\d+)", str(path)):
                bounds["channel"] = (int(channel), int(channel))
            groups.append((sum(c.total_compressed_size for c in chunks), bounds))
    return groups


def share_read(groups, queries):
    """The share of the row groups' bytes that their bounds do not rule out."""
    read = sum(
        size
        for column, low, high in queries
        for size, bounds in groups
        if bounds[column][0] <= high and low <= bounds[column][1]
    )
    return read / len(queries) / sum(size for size, _ in groups)


class Delta:
    """A table to which each order is applied afresh."""

    def __init__(self, path, flag):
        self.name = path
        self.flag = flag
        self.commits = set(path.glob("_delta_log/*"))

    def files(self):
        return live_files(self.name)

    def restore(self):
        for file in set(self.name.glob("_delta_log/*")) - self.commits:
            file.unlink()


class Iceberg:
    flag = "--cluster-by"

    def __init__(self, root, monkeypatch, schema, properties=None):
        self.subject = IcebergSubject(root)
        self.name = self.subject.name
        self.database = root / "catalog.db"
        self.subject.catalog.create_table(
            self.subject.identifier, schema, properties=properties or {}
        )
        for name, value in self.subject.env.items():
            monkeypatch.setenv(name, value)

    def fill(self, parts):
        for part in parts:
            self.subject.load().append(part)
        self.saved = self.database.read_bytes()
        return self

    def files(self, condition="true"):
        tasks = self.subject.load().scan(row_filter=condition).plan_files()
        return [local(task.file.file_path) for task in tasks]

    def restore(self):
        self.database.write_bytes(self.saved)


def advise(desilt, table, file, target=TARGET):
    return desilt("health", table, "--queries", file, *target)["tables"][0]


@pytest.fixture(params=["delta", "partitioned delta", "iceberg", "iceberg by a transform"])
def arrangeable(request, tmp_path, monkeypatch):
    """A table, its orders of one or two columns, and a size that cuts it into several files."""
    pairs = itertools.combinations(DISTINCT, 2)  # A curve treats its columns alike.
    columns = list(DISTINCT)
    if request.param == "delta":
        table = Delta(delta_of(tmp_path / "sales", batches(FILES)), "--cluster-by")
    elif request.param == "partitioned delta":
        for part in batches(8):
            write_deltalake(tmp_path / "sales", part, mode="append", partition_by="channel")
        table = Delta(tmp_path / "sales", "--zorder")
        columns.remove("channel")
        pairs = itertools.combinations(columns, 2)
    else:
        table = Iceberg(tmp_path, monkeypatch, batches(1)[0].schema)
        if request.param != "iceberg":
            table.subject.load().update_spec().add_field("customer_id", "truncate[10000]").commit()
        table.fill(batches(8))
        # In a sort, the second column counts only where the first has few values.
        pairs = [(a, b) for a, b in itertools.permutations(columns, 2) if DISTINCT[a] <= 12]
    target = TARGET if request.param in ("delta", "iceberg") else ["--target-size", "48KB"]
    return table, [*itertools.combinations(columns, 1), *pairs], target


def test_the_recommended_order_is_within_a_tenth_of_the_best(desilt, arrangeable, tmp_path):
    table, orders, target = arrangeable
    stored = row_groups(table.files())

    def applied(command):
        assert in_shell(desilt, command).wait() == 0
        groups = row_groups(table.files())
        table.restore()
        return groups

    compact = f"desilt compact {table.name} {' '.join(target)} {table.flag}"
    rivals = [applied(f"{compact} {','.join(order)}") for order in orders]
    for weights in (
        {"customer_id": 50, "store_id": 25, "product_id": 12, "sale_id": 6, "region": 4},
        {"product_id": 85, "channel": 10, "clerk_id": 5},
        {"discount": 45, "clerk_id": 35, "price": 20},
        {"customer_id": 90, "region": 10},
    ):
        queries = workload(weights)
        file = sql_file(tmp_path / "queries.sql", queries, Path(table.name).name)
        advice = advise(desilt, table.name, file, target)["queries"]
        measured = share_read(applied(advice["command"]), queries)
        assert measured <= 1.1 * min(share_read(rival, queries) for rival in rivals), advice
        assert advice["before"] == pytest.approx(share_read(stored, queries), abs=0.05)
        assert advice["after"] == pytest.approx(measured, abs=0.1)


def test_a_lookup_in_a_partition_that_was_not_sampled_is_estimated(desilt, tmp_path, monkeypatch):
    table = Iceberg(tmp_path, monkeypatch, batches(1)[0].schema)
    table.subject.load().update_spec().add_field("customer_id", "truncate[1000]").commit()
    table.fill(batches(2))
    queries = [("customer_id", low, low) for _, low, _ in workload({"customer_id": 1})]
    file = sql_file(tmp_path / "queries.sql", queries, table.name)
    result = desilt("health", table.name, "--queries", file, "--target-size", "16KB")
    advice = result["tables"][0]["queries"]
    assert advice["before"] == pytest.approx(1 / 20, rel=0.2)
    assert in_shell(desilt, advice["command"]).wait() == 0
    assert advice["after"] == pytest.approx(share_read(row_groups(table.files()), queries), rel=0.5)


@pytest.mark.parametrize(
    ("properties", "hint"),
    [
        ({"delta.dataSkippingNumIndexedCols": "2"}, "delta.dataSkippingStatsColumns"),
        ({"delta.dataSkippingStatsColumns": "store_id"}, "delta.dataSkippingStatsColumns"),
        ({"write.metadata.metrics.column.product_id": "counts"}, "column.product_id"),
    ],
)
def test_a_column_without_statistics_is_no_key(desilt, tmp_path, monkeypatch, properties, hint):
    if hint.startswith("delta"):
        name = tmp_path / "sales"
        for part in batches(4):
            write_deltalake(name, part, mode="append", configuration=properties)
    else:
        name = (
            Iceberg(tmp_path, monkeypatch, batches(1)[0].schema, properties).fill(batches(4)).name
        )
    queries = workload({"product_id": 70, "store_id": 30})
    health = advise(desilt, name, sql_file(tmp_path / "queries.sql", queries, Path(name).name))
    assert health["queries"]["cluster_by"] == ["store_id"]
    assert in_shell(desilt, health["queries"]["command"]).wait() == 0
    (note,) = (note for note in health["notes"] if "could read" in note)
    assert hint in note


def test_delta_measures_only_its_first_32_columns(desilt, tmp_path):
    padding = pa.table({f"c{n}": np.zeros(ROWS, "int8") for n in range(32)})
    rows = padding.append_column("store_id", batches(1)[0]["store_id"])
    write_deltalake(tmp_path / "sales", rows)
    file = sql_file(tmp_path / "queries.sql", workload({"store_id": 1}))
    result = desilt("health", tmp_path / "sales", "--queries", file, "--target-size", "8KB")
    assert result["tables"][0]["queries"]["cluster_by"] == []
    assert "no statistics for store_id" in " ".join(result["tables"][0]["notes"])


def test_icebergs_sort_key_gets_bounds_where_no_column_has_any(desilt, tmp_path, monkeypatch):
    properties = {"write.metadata.metrics.default": "none"}
    table = Iceberg(tmp_path, monkeypatch, batches(1)[0].schema, properties).fill(batches(4))
    file = sql_file(tmp_path / "queries.sql", workload({"product_id": 1}), table.name)
    assert in_shell(desilt, advise(desilt, table.name, file)["queries"]["command"]).wait() == 0
    assert len(table.files("product_id = 7")) == 1 < len(table.files())


def test_strings_that_differ_after_the_kept_prefix_are_no_key(desilt, tmp_path, monkeypatch):
    pages = [f"https://example.com/products/{n}" for n in batches(1)[0]["product_id"]]
    rows = batches(1)[0].append_column("page", [pages])
    table = Iceberg(tmp_path, monkeypatch, rows.schema).fill([rows])
    file = tmp_path / "queries.sql"
    file.write_text(f"SELECT * FROM {table.name} WHERE page = ?")
    health = advise(desilt, table.name, file)
    assert health["queries"]["cluster_by"] == []
    assert "first 16 characters of page" in " ".join(health["notes"])

    longer = {"write.metadata.metrics.column.page": "truncate(64)"}
    table.subject.load().transaction().set_properties(longer).commit_transaction()
    assert in_shell(desilt, advise(desilt, table.name, file)["queries"]["command"]).wait() == 0
    assert len(table.files(f"page = '{pages[0]}'")) <= 2 < len(table.files())


def test_no_order_is_recommended_where_arrival_serves_best(desilt, sales, tmp_path):
    file = sql_file(tmp_path / "queries.sql", workload({"sale_id": 1}))
    advice = desilt("health", sales, "--queries", file, *TARGET)["tables"][0]["queries"]
    assert advice["cluster_by"] == []
    assert advice["filters"] == [{"column": "sale_id", "reads": 100}]


def test_a_dry_run_says_what_an_order_does_to_other_columns(desilt, sales, tmp_path):
    order = ["--zorder", "store_id,customer_id", *TARGET]
    effects = {e["column"]: e for e in desilt("compact", sales, "--dry-run", *order)["lookups"]}
    text = desilt.run("compact", sales, "--dry-run", *order).stdout
    ordered = shutil.copytree(sales, tmp_path / "ordered")
    desilt("compact", ordered, *order)

    assert "A lookup by sale_id would read" in text and "by price" not in text
    before = row_groups(live_files(sales))
    after = row_groups(live_files(ordered))
    for column in ("sale_id", "store_id", "price"):
        lookups = [(column, low, low) for _, low, _ in workload({column: 1})]
        assert effects[column]["before"] == pytest.approx(share_read(before, lookups), abs=0.05)
        assert effects[column]["after"] == pytest.approx(share_read(after, lookups), abs=0.1)


def test_a_file_without_queries_is_an_error(desilt, sales, tmp_path):
    (tmp_path / "notes.txt").write_text("buy milk")
    error = desilt("health", sales, "--queries", tmp_path / "notes.txt", code=2)["error"]
    assert "holds no query" in error["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_advice(desilt, sales, tmp_path, encoding):
    clean = sql_file(tmp_path / "clean.sql", workload({"store_id": 1}))
    saved = tmp_path / "saved.sql"
    saved.write_text(clean.read_text(), encoding=encoding, newline="\r\n")
    expected = desilt("health", sales, "--queries", clean, *TARGET)["tables"][0]["queries"]
    assert desilt("health", sales, "--queries", saved, *TARGET)["tables"][0]["queries"] == expected


def test_a_filter_on_int96_timestamps_skips_nothing(desilt, tmp_path):
    folder = tmp_path / "events"
    folder.mkdir()
    rows = pa.table({"at": pa.array(range(100), pa.timestamp("s"))})
    pq.write_table(rows, folder / "a.parquet", use_deprecated_int96_timestamps=True)
    file = tmp_path / "queries.sql"
    file.write_text("SELECT * FROM events WHERE at >= '1970-01-01 00:00:50'")
    assert desilt("health", folder, "--queries", file)["tables"][0]["queries"]["before"] == 1

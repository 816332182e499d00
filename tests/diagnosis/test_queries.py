"""`health --queries` and a dry run's lookups, judged by really applying each order."""

import itertools
import random
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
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


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    draw = np.random.default_rng(1)
    columns = {name: draw.integers(count, size=ROWS) for name, count in DISTINCT.items()}
    rows = pa.table(columns | {"sale_id": np.arange(ROWS)})
    size = ROWS // FILES
    parts = [rows.slice(first, size) for first in range(0, ROWS, size)]
    return delta_of(tmp_path_factory.mktemp("lake") / "sales", parts)


def workload(weights, seed=1):
    """Returns 100 queries, each as (column, low, high)."""
    draw = random.Random(seed)
    queries = []
    for column in draw.choices(list(weights), list(weights.values()), k=100):
        low = draw.randrange(DISTINCT[column])
        queries.append((column, low, low + draw.choice([0, 0, DISTINCT[column] // 50])))
    return queries


def sql_file(path, queries):
    path.write_text(
        "".join(
            f"SELECT sum(price) FROM shop.sales s WHERE s.{column} BETWEEN {low} AND {high};\n"
            for column, low, high in queries
        )
    )
    return path


def share_read(table, queries):
    """The share of the row groups' bytes that the statistics in the footers do not rule out."""
    groups = []
    for path in live_files(table):
        metadata = pq.read_metadata(path)
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = [group.column(i) for i in range(group.num_columns)]
            bounds = {c.path_in_schema: (c.statistics.min, c.statistics.max) for c in chunks}
            groups.append((sum(c.total_compressed_size for c in chunks), bounds))
    read = sum(
        size
        for column, low, high in queries
        for size, bounds in groups
        if bounds[column][0] <= high and low <= bounds[column][1]
    )
    return read / len(queries) / sum(size for size, _ in groups)


def clustered(desilt, table, folder, columns):
    copy = folder / "-".join(columns)
    shutil.copytree(table, copy)
    desilt("compact", copy, "--cluster-by", ",".join(columns), *TARGET)
    return copy


def test_the_recommended_order_is_within_a_tenth_of_the_best(desilt, sales, tmp_path):
    orders = [*itertools.combinations(DISTINCT, 1), *itertools.combinations(DISTINCT, 2)]
    tables = {order: clustered(desilt, sales, tmp_path, order) for order in orders}
    for weights in (
        {"customer_id": 50, "store_id": 25, "product_id": 12, "sale_id": 6, "region": 4},
        {"product_id": 85, "channel": 10, "clerk_id": 5},
        {"discount": 45, "clerk_id": 35, "price": 20},
    ):
        queries = workload(weights)
        file = sql_file(tmp_path / "queries.sql", queries)
        advice = desilt("health", sales, "--queries", file, *TARGET)["tables"][0]["queries"]
        order = tuple(advice["cluster_by"])
        if order not in tables:
            tables[order] = clustered(desilt, sales, tmp_path, order)
        measured = share_read(tables[order], queries)
        assert measured <= 1.1 * min(share_read(tables[one], queries) for one in orders), order
        assert advice["before"] == pytest.approx(share_read(sales, queries), abs=0.05)
        assert advice["after"] == pytest.approx(measured, abs=0.1)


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
    for column in ("sale_id", "store_id", "price"):
        lookups = [(column, low, low) for _, low, _ in workload({column: 1})]
        assert effects[column]["before"] == pytest.approx(share_read(sales, lookups), abs=0.05)
        assert effects[column]["after"] == pytest.approx(share_read(ordered, lookups), abs=0.1)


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

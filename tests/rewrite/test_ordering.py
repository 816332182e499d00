"""Sorts and curves at sizes that spill."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from support.tables import delta_of, live_files, noise, version

ROWS = """
select range as id, (hash(range, 1) % 1000)::int as small, pow(hash(range, 2) % 1000, 6) as skewed,
       case when range % 9 > 0 then 'common prefix ' || md5((range % 50000)::varchar) end as name,
       {'inner': hash(range, 3)::varchar} as nested,
       [range + i for i in range(range % 3)] as list
from range(300000)
"""


@pytest.fixture
def rows():
    return duckdb.sql(ROWS).to_arrow_table()


@pytest.fixture
def table(tmp_path, rows):
    return delta_of(tmp_path / "t", [rows.slice(n, 3000) for n in range(0, len(rows), 3000)])


def read(table, like):
    return pa.concat_tables(map(pq.read_table, live_files(table))).cast(like.schema)


@pytest.mark.parametrize("memory", ["16MB", "1GB"])
@pytest.mark.parametrize("order", ["name ASC NULLS LAST, small DESC", "name DESC NULLS FIRST"])
def test_overlapping_files_sort_and_rows_stay_whole(desilt, tmp_path, table, rows, order, memory):
    (spill := tmp_path / "spill").mkdir()

    desilt("compact", table, "--sort", order, "--memory", memory, env={"TMPDIR": str(spill)})

    assert read(table, rows).equals(duckdb.sql(f"{ROWS} order by {order}, id").to_arrow_table())
    assert not list(spill.iterdir())


@pytest.mark.parametrize("memory", ["16MB", "1GB"])
@pytest.mark.parametrize("columns", ["small, skewed", "name, nested.inner", "id, skewed"])
def test_zorder_serves_columns_of_any_scale_equally(desilt, table, rows, columns, memory):
    desilt("compact", table, "--zorder", columns, "--memory", memory)

    ordered = read(table, rows)
    assert ordered.sort_by("id").equals(rows)
    # In 64 runs of a two-column curve, a value lies within the range of about 8, and never of all.
    ordered = ordered.append_column("run", pa.array(n * 64 // len(rows) for n in range(len(rows))))
    for column in columns.split(", "):
        [(runs,)] = duckdb.sql(f"""
            with ranges as (select min({column}) lo, max({column}) hi from ordered group by run),
                 probes as (select {column} v from ordered where id % 997 = 1 and v is not null)
            select count(*) / (select count(*) from probes)
            from probes join ranges on v between lo and hi""").fetchall()
        assert runs < 22, column


@pytest.mark.parametrize("position", [0, 1, 37, -1])
@pytest.mark.parametrize(
    "order", [["--sort", "name"], ["--zorder", "id, name"], ["--sort", "auto"]]
)
def test_a_failed_sort_leaves_no_spill(desilt, tmp_path, table, order, position):
    (spill := tmp_path / "spill").mkdir()
    (broken := live_files(table)[position]).write_bytes(b"not parquet")

    options = [*order, "--memory", "16MB"]
    done = desilt.run("compact", table, *options, env={"TMPDIR": str(spill)}, code=1)

    assert broken.name in done.stderr
    assert not list(spill.iterdir())
    assert version(table) == 0


def test_sort_auto_finds_the_order_that_compresses(desilt, tmp_path):
    query = """select (hash(range) % 20000)::int as product, md5(product::varchar) as sku,
                      md5(sku) as title, hash(range, 1) % 2 = 0 as flag from range(200000)"""
    rows = duckdb.sql(query).to_arrow_table()
    parts = [rows.slice(n, 5000) for n in range(0, len(rows), 5000)]
    plain = desilt("compact", delta_of(tmp_path / "plain", parts))

    done = desilt.run("compact", delta_of(tmp_path / "auto", parts), "--sort", "auto")

    [output] = live_files(tmp_path / "auto")
    assert output.stat().st_size < 0.9 * plain["bytes_added"]
    assert any(column in done.stdout for column in ["product", "sku", "title"])
    keys = [("product", "ascending"), ("flag", "ascending")]
    assert read(tmp_path / "auto", rows).sort_by(keys).equals(rows.sort_by(keys))


def test_zorder_of_over_2_gib_of_strings_stays_within_memory(desilt, tmp_path):
    def part(first):
        query = f"""select range as id, (hash(range) % 1000)::int as x,
                           md5(range::varchar) || repeat('.', 8200) as body
                    from range({first}, {first + 2700})"""
        return duckdb.sql(query).to_arrow_table()

    root = delta_of(tmp_path / "t", map(part, range(0, 270_000, 2700)))

    peak = desilt.peak_memory("compact", root, "--zorder", "id, x", "--memory", "200MB")

    assert peak <= 1.25 * (200 << 20)
    check = """select count(distinct id), count(*), sum(strlen(body)),
                      bool_and(x = hash(id) % 1000 and starts_with(body, md5(id::varchar)))
               from read_parquet(?)"""
    files = [str(path) for path in live_files(root)]
    assert duckdb.execute(check, [files]).fetchall() == [(270_000, 270_000, 270_000 * 8232, True)]


def share_read(parts, column, values):
    """Returns the share of rows that a lookup reads, if it skips whole parts of some row groups."""
    read = total = 0
    for groups in parts:
        stats = [group.column(column).statistics for group in groups]
        low = min(s.min for s in stats)
        high = max(s.max for s in stats)
        size = sum(group.num_rows for group in groups)
        read = read + size * sum(low <= value <= high for value in values)
        total = total + size
    return read / total / len(values)


def row_groups(table):
    """Returns those of each file."""
    files = map(pq.read_metadata, live_files(table))
    return [[file.row_group(n) for n in range(file.num_row_groups)] for file in files]


def test_lookups_on_each_zorder_column_read_no_more_rows_than_after_delta_rs(desilt, tmp_path):
    query = """select (hash(range, 1) % 500)::int as store,
                      (hash(range, 2) % 2000000)::bigint as buyer from range(2560000)"""
    rows = duckdb.sql(query).to_arrow_table()
    parts = [rows.slice(n, 40_000) for n in range(0, len(rows), 40_000)]
    ours = delta_of(tmp_path / "ours", parts)
    theirs = delta_of(tmp_path / "theirs", parts)

    desilt("compact", ours, "--zorder", "store, buyer")
    DeltaTable(theirs).optimize.z_order(["store", "buyer"], target_size=256 << 20)

    for column in range(2):
        values = rows[column][:300].to_pylist()
        our_share, their_share = (
            share_read([[group] for file in row_groups(table) for group in file], column, values)
            for table in (ours, theirs)
        )
        assert our_share == pytest.approx(0.25, abs=0.01) and our_share <= their_share


@pytest.mark.parametrize("target", [400, 480, 600])
def test_files_end_where_cells_of_the_curve_do(desilt, tmp_path, target):
    parts = [noise(n * 5000, 5000) for n in range(32)]
    table = delta_of(tmp_path / "t", parts)

    desilt("compact", table, "--zorder", "x, y", "--target-size", f"{target}KB")

    assert all(0.5 < file.stat().st_size / (target << 10) < 1.3 for file in live_files(table))
    for column in (1, 2):
        values = parts[0][column][:300].to_pylist()
        assert share_read(row_groups(table), column, values) == pytest.approx(0.25, abs=0.01)


def test_a_curve_through_equal_keys_still_fills_its_files(desilt, tmp_path):
    zeros = pa.array([0] * 5000)
    parts = [noise(n * 5000, 5000).set_column(1, "x", zeros) for n in range(20)]
    table = delta_of(tmp_path / "t", [part.set_column(2, "y", zeros) for part in parts])

    desilt("compact", table, "--zorder", "x, y", "--target-size", "400KB")

    assert all(0.8 < file.stat().st_size / (400 << 10) < 1.3 for file in live_files(table)[:-1])
    assert all(len(groups) <= 2 for groups in row_groups(table))


def test_large_inputs_do_not_outweigh_small_ones_in_the_ranks(desilt, tmp_path):
    def part(first, rows):
        query = f"select range as id, hash(range) as x from range({first}, {first + rows})"
        return duckdb.sql(query).to_arrow_table().cast(schema, safe=False)

    schema = pa.schema([("id", pa.int64()), ("x", pa.int64())])
    small = [part(first, 1000) for first in range(300_000, 600_000, 1000)]
    table = delta_of(tmp_path / "t", [part(0, 300_000), *small])

    desilt("compact", table, "--zorder", "id, x", "--memory", "16MB", "--target-size", "1GB")

    [ids] = (pq.read_table(file)["id"] for file in live_files(table))
    # The curve's first half is the lower half of the ids.
    assert max(ids[:270_000].to_pylist()) < 330_000
    assert min(ids[330_000:].to_pylist()) > 270_000


def test_large_rows_that_sort_together_stay_within_memory(desilt, tmp_path):
    def part(first):
        query = f"""select range as id, range % 100 = 0 as video,
                           repeat(md5(range::varchar), if(video, 8000, 1)) as body
                    from range({first}, {first + 2000})"""
        return duckdb.sql(query).to_arrow_table()

    root = delta_of(tmp_path / "t", map(part, range(0, 200_000, 2000)))

    peak = desilt.peak_memory("compact", root, "--sort", "video", "--memory", "128MB")

    assert peak <= 1.25 * (128 << 20)
    files = [str(path) for path in live_files(root)]
    ids = pq.read_table(files, columns=["id"])["id"].to_pylist()
    [(size,)] = duckdb.execute("select sum(strlen(body)) from read_parquet(?)", [files]).fetchall()
    assert ids == sorted(range(200_000), key=lambda n: n % 100 == 0)
    assert size == 32 * (198_000 + 2000 * 8000)


@pytest.mark.parametrize("order", ["id", "id DESC"])
def test_rows_that_arrive_in_order_need_no_spill(desilt, tmp_path, order):
    rows = duckdb.sql(f"{ROWS} order by {order}").to_arrow_table()
    root = delta_of(tmp_path / "t", [rows.slice(n, 30_000) for n in range(0, len(rows), 30_000)])

    options = ["--memory", "16MB", "--temp-dir", tmp_path / "missing"]
    desilt("compact", root, "--sort", order, *options)

    assert read(root, rows).equals(rows)


def test_a_late_row_out_of_place_is_sorted_and_leaves_no_other_file(desilt, tmp_path, rows):
    last = len(rows) - 1
    swapped = rows.take([*range(last - 1), last, last - 1])
    root = delta_of(tmp_path / "t", [swapped.slice(n, 30_000) for n in range(0, last, 30_000)])
    inputs = set(root.glob("*.parquet"))

    desilt("compact", root, "--sort", "id", "--target-size", "4MB")

    assert read(root, rows).equals(rows)
    assert len(live_files(root)) > 1
    assert set(root.glob("*.parquet")) - inputs == set(live_files(root))


def test_a_sort_that_cannot_spill_says_where_and_changes_nothing(desilt, tmp_path, table):
    options = ["--sort", "name", "--memory", "16MB", "--temp-dir", tmp_path / "missing"]

    assert "--temp-dir" in desilt.run("compact", table, *options, code=1).stderr

    assert version(table) == 0 and len(list(table.glob("*.parquet"))) == 100

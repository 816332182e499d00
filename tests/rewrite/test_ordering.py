"""Sorts and curves at sizes that spill."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.tables import delta_of, live_files, version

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
def test_c5_overlapping_files_sort_and_rows_stay_whole(
    desilt, tmp_path, table, rows, order, memory
):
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


def test_a_failed_sort_leaves_no_spill(desilt, tmp_path, table):
    (spill := tmp_path / "spill").mkdir()
    live_files(table)[-1].write_bytes(b"not parquet")

    options = ["--sort", "name", "--memory", "16MB"]
    desilt.run("compact", table, *options, env={"TMPDIR": str(spill)}, code=1)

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


def test_c25_zorder_of_over_2_gib_of_strings_stays_within_memory(desilt, tmp_path):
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

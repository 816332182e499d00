#!/usr/bin/env python3
"""Time `desilt ingest` into a new Delta table beside DuckDB and Polars into one Parquet file.

DuckDB is timed inferring the schema, as Desilt does, and with its columns given. The ratio is
to the fastest peer. Desilt's time includes its start, its commit and fsync; theirs do not.
"""

import argparse
import gzip
import os
import shutil
from pathlib import Path

import duckdb
from make import SALES
from measure import BINARY, DATA, MB, Run, alternate, print_header, print_row, run, run_python

# name: (format, files, records in each)
WORKLOADS = {
    "json": ("json", 50_000, 20),
    "json-single": ("json", 50_000, 1),
    "json-large": ("json", 1, 1_000_000),
    "csv": ("csv", 50_000, 20),
    "csv-large": ("csv", 1, 1_000_000),
    "csv-quoted": ("csv", 1, 1_000_000),
    "csv-wide": ("csv", 1, 30_000),
    "csv-gzip": ("csv", 1, 1_000_000),
    "json-nested": ("json", 1, 500_000),
}
# These run only when they are named.
LARGE_WORKLOADS = {
    "json-10x": ("json", 1, 10_000_000),
    "csv-10x": ("csv", 1, 10_000_000),
}

# The workloads that are not sales, and how DuckDB writes each.
WIDE_COLUMNS = ", ".join(
    f"hash(i, {n}) % 1000 as n{n}, hash(i, -{n}) % 99991 / 99991 as x{n}" for n in range(1, 151)
)
OTHER_SHAPES = {
    "csv-quoted": """(select i as id, 'Name, ' || hash(i) % 5000 as name,
                             'She said "' || hash(i, 1) % 999 || '",' || chr(10) || md5(i::varchar)
                               as remark,
                             date '2020-01-01' + (hash(i, 2) % 2000)::int as day
                      from range({rows}) t(i)) to '{path}' (force_quote *)""",
    "csv-wide": f"(select {WIDE_COLUMNS} from range({{rows}}) t(i)) to '{{path}}'",
    "json-nested": """(select i as id,
                              struct_pack(name := 'Zoë "' || hash(i) % 5000 || '"',
                                          place := struct_pack(x := hash(i, 1) % 99991 / 99991))
                                as person,
                              [struct_pack(sku := 'S' || hash(i, n) % 999, sizes := [n, n + 1])
                               for n in range((hash(i, 2) % 6)::int)] as items
                       from range({rows}) t(i)) to '{path}'""",
}

FLAT = f"""select * replace (strftime(sold_at, '%Y-%m-%dT%H:%M:%S.%fZ') as sold_at)
           from ({SALES})"""
LINES = {
    "json": f"""select to_json(s)::varchar from (
                  select * exclude (channel, country), struct_pack(channel, country) as origin,
                         [channel, sku][:quantity % 3] as tags
                  from ({FLAT})) s""",
    "csv": f"select concat_ws(',', unpack(coalesce(columns(*)::varchar, ''))) from ({FLAT})",
}
HEADER = (
    "sale_id,sold_at,store_id,customer_id,sku,quantity,unit_price,discount,"
    "channel,country,returned,order_ref,note\n"
)

PEER = """
db = duckdb.connect(config={"memory_limit": "12GB", "temp_directory": sys.argv[2] + ".tmp"})
db.execute("set enable_progress_bar = false")
db.execute(f"copy (from {sys.argv[1]}) to '{sys.argv[2]}'")
"""

POLARS = """
scan = pl.scan_csv if sys.argv[1] == "csv" else pl.scan_ndjson
scan(sys.argv[2] + "/*").sink_parquet(sys.argv[3], compression="snappy")
"""


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect()
    db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return db


def write_sales(folder: Path, name: str) -> None:
    kind, files, records = (WORKLOADS | LARGE_WORKLOADS)[name]
    params = {"first": 0, "rows": files * records, "day": "2026-12-01", "seed": 1}
    rows = connect().execute(LINES[kind], params)
    for n in range(files):
        text = "".join(f"{row[0]}\n" for row in rows.fetchmany(records))
        content = (HEADER + text if kind == "csv" else text).encode()
        if name.endswith("-gzip"):
            (folder / f"{n:06}.{kind}.gz").write_bytes(gzip.compress(content, compresslevel=1))
        else:
            (folder / f"{n:06}.{kind}").write_bytes(content)


def build(name: str) -> Path:
    kind, _, records = (WORKLOADS | LARGE_WORKLOADS)[name]
    source = DATA / f"landing-{name}"
    unfinished = DATA / "landing-unfinished"
    if not source.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        if name in OTHER_SHAPES:
            copy = OTHER_SHAPES[name].format(rows=records, path=unfinished / f"000000.{kind}")
            connect().execute(f"copy {copy}")
        else:
            write_sales(unfinished, name)
        for n, path in enumerate(sorted(unfinished.iterdir())):
            os.utime(path, (1e9 + n, 1e9 + n))
        unfinished.rename(source)
    return source


def fingerprint(pattern: Path) -> object:
    query = "select count(*), sum(hash(r::varchar)) from read_parquet(?) r"
    return connect().execute(query, [str(pattern)]).fetchone()


def compare(name: str, runs: int) -> None:
    kind, files, records = (WORKLOADS | LARGE_WORKLOADS)[name]
    source = build(name)
    table = DATA / "ingested"
    copy = DATA / "ingested.parquet"

    def ingest() -> Run:
        return run([BINARY, "ingest", source, table])

    def first_ingest() -> Run:
        shutil.rmtree(table, ignore_errors=True)
        os.sync()
        return ingest()

    def peer(options: str = "") -> Run:
        reader = f"read_{kind}('{source}/*'{options})"
        return run_python(PEER, reader, copy, setup="import duckdb")

    def with_columns() -> Run:
        described = connect().execute(f"describe from '{table}/*.parquet'").fetchall()
        layout = "header = true" if kind == "csv" else "format = 'newline_delimited'"
        return peer(
            f", columns = {dict(row[:2] for row in described)}, auto_detect = false, {layout}"
        )

    def polars() -> Run:
        return run_python(POLARS, kind, source, copy, setup="import polars as pl")

    # The last peer's output is the one that is compared.
    peers = {"polars": polars, "inferring": peer, "with_columns": with_columns}
    times = alternate({"desilt": first_ingest, "rerun": ingest} | peers, runs)
    if fingerprint(table / "*.parquet") != fingerprint(copy):
        raise RuntimeError(f"{name}: the rows differ")
    ours = times["desilt"]
    theirs = min(times[name].seconds for name in peers)
    size = sum(path.stat().st_size for path in table.glob("*.parquet"))
    print_row(
        f"{name}: {files:,} x {records:,}",
        ours.time_and_memory(),
        *(times[name].time_and_memory() for name in peers),
        f"{theirs / ours.seconds:.1f}x",
        f"{size / MB:.1f} / {copy.stat().st_size / MB:.1f} MB",
        f"{times['rerun'].seconds:.2f} s",
    )
    shutil.rmtree(table)
    copy.unlink()


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS | LARGE_WORKLOADS))
    cli.add_argument("--runs", type=int, default=3)
    args = cli.parse_args()
    print_header(
        "Files x records", "Desilt", "Polars", "DuckDB", "Columns given", "Ratio", "Output", "Rerun"
    )
    for workload in args.workloads or WORKLOADS:
        compare(workload, args.runs)

#!/usr/bin/env python3
"""Times compaction of a table of sales on a local S3 server, with 20 ms added to each request."""

import argparse
import importlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from measure import BINARY, ROOT, Run, alternate, print_header, print_row, run, run_python
from run import optimize_with_delta_rs
from shapes import table

sys.path.append(str(ROOT / "tests"))
servers = importlib.import_module("support.servers")

LATENCY = 0.020
TABLE = f"s3://{servers.BUCKET}/sales"

# By default delta-rs works on as many partitions as there are cores, which is slower here.
DELTA_RS_TASKS = 128

# Polars merges each partition's files into one, commits nothing, and sorts in place of a Z-order.
POLARS = """
table, keys, storage, partitions = sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:])
for n, folder in enumerate(partitions):
    files = f"{table}/{folder}*.parquet"
    rows = pl.scan_parquet(files, hive_partitioning=False, storage_options=storage)
    rows = rows.sort(keys.split(",")) if keys else rows
    rows.sink_parquet(f"{table}-merged/{n}.parquet", compression="snappy", storage_options=storage)
"""


def upload(client: Any, source: Path) -> int:
    def put(file: Path) -> None:
        key = f"sales/{file.relative_to(source)}"
        client.put_object(Bucket=servers.BUCKET, Key=key, Body=file.read_bytes())

    files = [file for file in source.rglob("*") if file.is_file()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, files))
    return sum(file.suffix == ".parquet" for file in files)


def reset(client: Any) -> None:
    """Takes the table back to its first version."""
    log = client.list_objects_v2(Bucket=servers.BUCKET, Prefix="sales/_delta_log/")["Contents"]
    for item in log:
        if not item["Key"].endswith(f"{0:020}.json"):
            client.delete_object(Bucket=servers.BUCKET, Key=item["Key"])


def checksum(opened: DeltaTable) -> object:
    sql = "select count(*), sum(sale_id), sum(customer_id * quantity), max(order_ref) from t"
    return pa.table(QueryBuilder().register("t", opened).execute(sql).read_all()).to_pylist()


def race(server: Any, endpoint: str, source: Path, args: argparse.Namespace) -> dict[str, Run]:
    client = server.client()
    expected = checksum(DeltaTable(source))

    def checked(result: Run) -> Run:
        compacted = DeltaTable(TABLE, storage_options=server.storage_options)
        if compacted.version() == 0 or checksum(compacted) != expected:
            raise SystemExit("the table was not compacted to the same rows")
        reset(client)
        return result

    def desilt() -> Run:
        command = [BINARY, "compact", TABLE, "--target-size", "256MB", "--json"]
        order = ["--zorder", args.zorder] if args.zorder else []
        return checked(run(command + order, server.env_through(endpoint)))

    def delta_rs() -> Run:
        storage = server.storage_options | {"AWS_ENDPOINT_URL": endpoint}
        done = optimize_with_delta_rs(TABLE, args.zorder, storage=storage, tasks=DELTA_RS_TASKS)
        return checked(done)

    def polars() -> Run:
        storage = server.storage_options | {"AWS_ENDPOINT_URL": endpoint}
        partitions = [f"{folder.name}/" for folder in source.glob("*=*")] or [""]
        settings = map(json.dumps, [storage, partitions])
        return run_python(POLARS, TABLE, args.zorder, *settings, setup="import json, polars as pl")

    contenders = {"desilt": desilt, "delta-rs": delta_rs, "polars": polars}
    return alternate({name: contenders[name] for name in args.contenders}, args.runs)


def main(args: argparse.Namespace) -> None:
    source = table(args.shape, args.scale)
    [port] = servers.free_ports(1)
    with servers.seaweedfs() as server:
        files = upload(server.client(), source)
        # A new server is slow at its first conditional write, so that one is not timed.
        server.client().put_object(Bucket=servers.BUCKET, Key="warm", Body=b"x", IfNoneMatch="*")
        relay = [ROOT / "bench" / "delay.py", port, server.endpoint.rpartition(":")[2], LATENCY]
        with subprocess.Popen([sys.executable, *map(str, relay)], stdout=subprocess.PIPE) as delay:
            try:
                assert delay.stdout is not None
                ready = delay.stdout.readline()
                assert ready
                results = race(server, f"http://127.0.0.1:{port}", source, args)
            finally:
                delay.kill()
    print_header(f"{files:,} files on S3", "Time", "Memory", "Requests")
    for name, result in results.items():
        requests = json.loads(result.output)["requests"] if name == "desilt" else ""
        print_row(name, f"{result.seconds:.2f} s", f"{result.peak_mb:.0f} MB", requests)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("contenders", nargs="*", default=["desilt", "delta-rs", "polars"])
    cli.add_argument("--shape", default="tiny", choices=["tiny", "stream", "shuffle", "batches"])
    cli.add_argument("--scale", type=float, default=0.04, help="the share of the shape's files")
    cli.add_argument("--zorder", default="", metavar="COLS")
    cli.add_argument("--runs", type=int, default=3)
    main(cli.parse_args())

"""Runs every desilt command in the README and the manual, with folders in place of buckets."""

import datetime as dt
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import DayTransform
from support.rows import bag

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A bucket becomes a folder, and a fixed port a free one.
LOCAL = {
    "s3://": "./",
    "hdfs://nameservice/warehouse/": "./lake/",
    " /data/": " ./data/",
    "--listen 9464": "--listen 127.0.0.1:0",
}


def examples():
    for page in PAGES:
        for n, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)):
            lines = re.findall(r"^ *(desilt (?!completion).*)", block, re.M)
            if lines:
                yield pytest.param(lines, id=f"{page.stem}-{n}")


def sales(n):
    day = dt.date(2026, 1, 1 + n % 2)
    at = dt.datetime.combine(day, dt.time())
    row = {"sale_date": day, "ordered_at": at, "customer_id": n, "sku": f"sku-{n}"}
    return pa.Table.from_pylist([row])


@pytest.fixture
def lake(tmp_path):
    """Returns the environment of a folder that holds everything the examples name."""
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}/store"}
    catalog = load_catalog("prod", **settings)
    for namespace in ["sales", "shop", "web"]:
        catalog.create_namespace(namespace)
    icebergs = [catalog.create_table(n, sales(0).schema) for n in ["sales.orders", "shop.sales"]]
    with icebergs[0].update_spec() as spec:
        spec.add_field("ordered_at", DayTransform())
    folders = ["landing/events", "logs", "data/events/day=2026-01-01", "lake/events"]
    for folder in [*folders, "exports/stream"]:
        (tmp_path / folder).mkdir(parents=True)
    for n in range(3):
        write_deltalake(tmp_path / "lake/sales", sales(n), mode="append", partition_by="sale_date")
        write_deltalake(tmp_path / "lake/customers", sales(n), mode="append")
        pq.write_table(sales(n), tmp_path / f"exports/stream/{n}.parquet")
        os.utime(tmp_path / f"exports/stream/{n}.parquet", (1, 1))
        for table in icebergs:
            table.append(sales(n))
        pq.write_table(sales(n), tmp_path / f"data/events/day=2026-01-01/{n}.parquet")
        landed = tmp_path / f"landing/events/{n}.json"
        landed.write_text(json.dumps({"id": n, "day": "2026-01-01"}))
        os.utime(landed, (1, 1))
    (tmp_path / "nightly.sql").write_text("VACUUM 'lake/sales'")
    (tmp_path / "queries.sql").write_text("SELECT * FROM sales WHERE customer_id = 1")
    start = {"Event": "SparkListenerLogStart", "Spark Version": "4.1.2"}
    (tmp_path / "logs/eventlog_v2_app-20260131-0007").write_text(json.dumps(start) + "\n")
    return {f"PYICEBERG_CATALOG__PROD__{key.upper()}": value for key, value in settings.items()}


def sold(folder):
    """The rows of lake/sales, without any column that an example generates."""
    query = f"select {', '.join(sales(0).column_names)} from t"
    rows = QueryBuilder().register("t", DeltaTable(folder / "lake/sales")).execute(query).read_all()
    return bag(pa.table(rows).to_pylist())


@pytest.mark.parametrize("lines", list(examples()))
def test_an_example(desilt, lake, tmp_path, lines):
    env = os.environ | lake | {"PATH": f"{desilt.binary.parent}{os.pathsep}{os.environ['PATH']}"}
    before = sold(tmp_path)
    for line in lines:
        for remote, local in LOCAL.items():
            line = line.replace(remote, local)
        assert "://" not in line, "an example must not reach another machine; add its URL to LOCAL"
        if "--in-place" in line:
            os.renames(tmp_path / "data/events", tmp_path / "lake/events")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            ["bash", "-c", f"exec {line}"], cwd=tmp_path, env=env, **pipes
        ) as run:
            first = run.stdout.readline()
            if "--watch" in line or "--listen" in line:
                run.send_signal(signal.SIGTERM)
            output = first + run.stdout.read()
        assert run.returncode == 0 and output, (line, output)
    assert sold(tmp_path) == before

"""Folders of JSON and CSV files are measured, and never changed."""

import gzip
import json
import os
import shlex
import time
import uuid

import desilt as package
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder
from playwright.sync_api import expect, sync_playwright
from support.servers import s3  # noqa: F401

FILES = 120
KINDS = {
    "json": ("json", "{n}.json", lambda n: json.dumps({"id": n}).encode()),
    "csv": ("csv", "day=2024-01-31/{n}.csv", lambda n: f"id,name\n{n},a\n".encode()),
    "spark": ("json", "part-{n:05}-0a1b2c3d-0a1b-c000.json", lambda n: b'{"id": %d}\n' % n),
    "firehose": ("json", "2024/01/31/stream-1-{n}.gz", lambda n: gzip.compress(b'{"id":%d}' % n)),
}


def land(folder, kind):
    """A file has arrived every hour."""
    _, pattern, content = KINDS[kind]
    for n in range(FILES):
        path = folder / pattern.format(n=n)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content(n))
        arrived = time.time() - 3600 * (FILES - n)
        os.utime(path, (arrived, arrived))
    return sum(len(content(n)) for n in range(FILES))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_zone_is_measured_and_its_command_loads_it(desilt, tmp_path, kind):
    zone = tmp_path / "it's landing"
    size = land(zone, kind)
    (zone / "README.md").write_text("# Not data\n")

    (found,) = desilt("health", zone)["tables"]
    assert (found["format"], found["files"], found["bytes"]) == (KINDS[kind][0], FILES, size)
    assert found["growth_per_day"]["files"] == pytest.approx(24, rel=0.1)
    assert found["compaction"]["bytes_rewritten"] == 0
    assert found["ingest"] in desilt.run("health", zone).stdout

    command = shlex.split(found["ingest"])[1:]
    desilt.run(*command)
    loaded = DeltaTable(command[2]).to_pyarrow_table()
    assert sorted(loaded["id"].to_pylist()) == list(range(FILES))

    (cause,) = desilt("why", zone)["causes"]
    assert cause["kind"] == "landing-zone"
    watch = shlex.split(cause["remedies"][0]["code"])[1:]
    assert [word for word in watch if word in command] == command
    assert "--watch" in watch


def test_a_scan_lists_zones_and_nothing_changes_them(desilt, tmp_path):
    land(tmp_path / "raw/events", "json")
    land(tmp_path / "raw/events/orders", "csv")
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/job.json").write_text("{}")
    (tmp_path / "sales").mkdir()
    pq.write_table(pa.table({"id": [1]}), tmp_path / "sales/0.parquet")

    found = {t["table"]: t for t in desilt("health", tmp_path)["tables"]}
    formats = {os.path.relpath(name, tmp_path): t["format"] for name, t in found.items()}
    assert formats == {"raw/events": "json", "raw/events/orders": "csv", "sales": "parquet"}
    assert "ingest" not in found[str(tmp_path / "sales")]
    outer = shlex.split(found[str(tmp_path / "raw/events")]["ingest"])[1:]
    assert desilt(*outer, "--dry-run")["files_read"] == FILES

    before = contents(tmp_path)
    assert desilt("auto", tmp_path, "--once")["tables"] == 1
    for command in (["compact", "--in-place"], ["vacuum"], ["undo"], ["analyze"]):
        desilt.run(*command, tmp_path / "raw/events", code=None)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("prefix", ["", "raw/events/"], ids=["whole bucket", "prefix"])
def test_a_zone_on_s3_is_found_and_its_command_loads_it(desilt, s3, prefix):  # noqa: F811
    bucket = uuid.uuid4().hex
    client = s3.client()
    client.create_bucket(Bucket=bucket)
    _, pattern, content = KINDS["firehose"]
    for n in range(12):
        client.put_object(Bucket=bucket, Key=prefix + pattern.format(n=n), Body=content(n))
    zone = f"s3://{bucket}/{prefix}".rstrip("/")

    (found,) = desilt("health", zone, env=s3.env)["tables"]
    assert (found["table"].rstrip("/"), found["format"], found["files"]) == (zone, "json", 12)
    assert desilt("why", zone, env=s3.env)["causes"][0]["kind"] == "landing-zone"
    command = shlex.split(found["ingest"])[1:]
    assert desilt(*command, env=s3.env)["rows"] == 12
    assert desilt(*command, env=s3.env)["rows"] == 0
    table = DeltaTable(command[2], storage_options=s3.storage_options)
    query = QueryBuilder().register("t", table).execute("select id from t order by id")
    assert pa.table(query.read_all())["id"].to_pylist() == list(range(12))

    scanned = desilt("health", f"s3://{bucket}", env=s3.env)["tables"]
    assert {t["format"]: t["files"] for t in scanned} == {"json": 12, "delta": 1}


def test_the_page_offers_to_load_a_zone_and_not_to_compact_it(desilt, chromium, tmp_path):
    zone = tmp_path / "lake/<img> it's"
    land(zone, "csv")
    (found,) = desilt("health", zone.parent, "--html", tmp_path / "page.html")["tables"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        expect(page.locator(".name b")).to_have_text(zone.name)
        expect(page.locator(".cause h3")).to_contain_text("landing-zone")
        expect(page.locator(".body > .command code")).to_have_text(found["ingest"])
        expect(page.locator("body")).not_to_contain_text("desilt compact")
        assert page.locator("img").count() == 0


def test_python_measures_a_zone_and_loads_it(tmp_path):
    zone = tmp_path / "zone"
    land(zone, "json")
    (zone / "notes.txt").write_text("These come hourly, from the shop.\nIf one is late, call us.\n")
    (found,) = package.health(zone).tables
    assert (found.format, found.files) == ("json", FILES)
    assert found.ingest.startswith(f"desilt ingest {zone} ")
    assert [cause.kind for cause in package.why(zone).causes] == ["landing-zone"]
    done = package.ingest(zone, tmp_path / "table", calendar="legacy")
    assert (done.rows, done.ignored) == (FILES, [str(zone / "notes.txt")])

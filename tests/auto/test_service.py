"""The long-running form: its server, failing tables, two copies, and live writers."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from deltalake import DeltaTable
from pyiceberg.catalog import load_catalog
from support.iceberg import IcebergSubject, sqlite_properties
from support.rows import bag, delta_rs_rows
from support.service import auto, wait_for
from support.subjects import DeltaSubject
from support.tables import delta_of, live_files, noise

ALERTS = Path(__file__).resolve().parents[2] / "deploy" / "prometheus-alerts.yml"


def get(url, **request):
    with build_opener(ProxyHandler({})).open(Request(url, **request)) as reply:
        return reply.read().decode()


def test_the_server_shows_what_the_service_does(desilt, tmp_path):
    lake = tmp_path / "lake"
    config = tmp_path / "desilt.yaml"
    config.write_text("health: {large-table: 1KB}")
    table = delta_of(lake / "<b>sales", [noise(n, 1) for n in range(5)])
    log = delta_of(lake / "broken", [noise(n, 1) for n in range(5)]) / "_delta_log"
    (log / f"{1:020}.json").write_text("{nonsense\n")
    with auto(
        desilt, lake, "--settle-after", "0s", "--listen", ":0", "--config", config
    ) as service:
        url = wait_for(lambda: service.url)
        assert url.startswith("http://127.0.0.1:")
        wait_for(lambda: len(service.made("watch", "failed")) >= 2)
        metrics = get(f"{url}/metrics")
        page = get(url)
        assert f'desilt_compacted_files_total{{table="{table}"}} 5\n' in metrics
        assert f'desilt_table_files{{table="{table}"}} 1\n' in metrics
        assert re.search(r'desilt_table_failures{action="watch",table=".*broken"} [1-9]', metrics)
        for name in re.findall(r"\b(?:desilt|process)_\w+", ALERTS.read_text()):
            assert f"# TYPE {name} " in metrics
        assert "&lt;b&gt;sales" in page and "<b>sales" not in page and "could not be read" in page
        assert get(f"{url}/healthz") == "ok\n"
        assert json.loads(get(f"{url}/status"))["files_removed"] == 5
        for request, code in [({"method": "POST"}, 405), ({"headers": {"Host": "a.test"}}, 421)]:
            with pytest.raises(HTTPError, match=str(code)):
                get(url, **request)
        taken = desilt.run("auto", lake, "--listen", url.removeprefix("http://"), code=1)
        assert "another address" in taken.stderr

        (log / f"{1:020}.json").unlink()
        born = delta_of(tmp_path / "born", [noise(n, 1) for n in range(5)]).rename(lake / "born")
        wait_for(lambda: len(service.made("compact", "done")) == 3)
        assert service.stop()["files_removed"] == 15
    assert len(live_files(born)) == len(live_files(log.parent)) == 1


@pytest.mark.parametrize("kind", [DeltaSubject, IcebergSubject])
def test_two_copies_do_no_harm(desilt, tmp_path, kind):
    table = kind(tmp_path / "t")
    rows = [(n, "ab"[n % 2], n) for n in range(50)]
    table.create(rows[:2])
    args = [table.name, "--max-small-files", 3, "--every", "10ms"]
    with auto(desilt, *args, env=table.env) as one, auto(desilt, *args, env=table.env) as two:
        for n in range(2, len(rows), 2):
            table.append(rows[n : n + 2])
        wait_for(lambda: len(table.live_files()) <= 6)
        wait_for(lambda: one.decisions and two.decisions)
        one.stop(), two.stop()
    assert one.troubles() == two.troubles() == []
    assert table.rows() == rows


def streams_catalog(spark, root):
    """Spark keeps a catalog for the whole session, so this one has a name of its own."""
    properties = sqlite_properties(root)
    catalog = load_catalog("streams", **properties)
    catalog.create_namespace("db")
    spark.conf.set("spark.sql.catalog.streams", "org.apache.iceberg.spark.SparkCatalog")
    jdbc = {"type": "jdbc", "uri": f"jdbc:sqlite:{root}/catalog.db", "cache-enabled": "false"}
    for key, value in (properties | jdbc).items():
        spark.conf.set(f"spark.sql.catalog.streams.{key}", value)
    return catalog, {"PYICEBERG_CATALOG__STREAMS__URI": properties["uri"]}


def start_stream(spark, tmp_path, name):
    """Commits 10 new ids each second, whatever the machine's speed."""
    source = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 10)
    rows = (
        source.option("numPartitions", 2).load().selectExpr("value id", "md5(string(value)) text")
    )
    writer = rows.writeStream.format(name).trigger(processingTime="1 second")
    return writer.option("checkpointLocation", str(tmp_path / f"{name}-progress"))


def test_beside_spark_streams_no_writer_fails_and_no_row_changes(desilt, spark, tmp_path):
    catalog, env = streams_catalog(spark, tmp_path / "iceberg")
    delta = tmp_path / "lake" / "delta"
    iceberg = "streams.db.t"
    args = [delta.parent, "streams", "--max-small-files", 3]
    with ExitStack() as stack:
        streams = [
            start_stream(spark, tmp_path, "delta").start(str(delta)),
            start_stream(spark, tmp_path, "iceberg").toTable(iceberg),
        ]
        for stream in streams:
            stack.callback(stream.stop)
        wait_for(lambda: all(stream.lastProgress for stream in streams))
        service = stack.enter_context(auto(desilt, *args, env=env))

        def compacted_often():
            assert [stream.exception() for stream in streams] == [None, None]
            tables = [d["table"] for d in service.made("compact", "done")]
            return min(tables.count(str(delta)), tables.count(iceberg)) >= 8

        wait_for(compacted_often, seconds=500)
        service.stop()
        batches = [stream.lastProgress.batchId for stream in streams]
        wait_for(
            lambda: all(s.lastProgress.batchId > n for s, n in zip(streams, batches, strict=True))
        )
        assert compacted_often() and service.troubles() == []

    source = "select id, md5(string(id)) text from range({})"
    for frame, other_engine, batch in [
        (spark.read.format("delta").load(str(delta)), delta_rs_rows(delta), batches[0]),
        (
            spark.table(iceberg),
            bag(catalog.load_table("db.t").scan().to_arrow().to_pylist()),
            batches[1],
        ),
    ]:
        found = sorted(frame.collect())
        assert len(found) >= 10 * (batch + 2) and len(found) % 10 == 0
        assert found == spark.sql(source.format(len(found))).collect()
        assert other_engine == bag(row.asDict() for row in found)
    assert "OPTIMIZE" in [commit["operation"] for commit in DeltaTable(delta).history()]

"""Health and predict, judged by delta-rs, PyIceberg and PyArrow."""

import os
import random
import statistics
import time
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import HourTransform
from support.rows import delta_rs_rows
from support.sized import DAY, GB, KB, MB, SizedTable, sparse_parquet


def only(result):
    (table,) = result["tables"]
    return table


def alerts(table):
    return [alert["kind"] for alert in table["alerts"]]


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    path = tmp_path_factory.mktemp("health") / "sales"
    for batch in range(1, 13):
        days = [date(2026, 1, 1 + n % min(batch, 3)) for n in range(batch * 50)]
        rows = pa.table({"id": range(len(days)), "day": days})
        write_deltalake(path, rows, mode="append", partition_by=["day"])
    return path


def test_figures_equal_those_of_delta_rs(desilt, sales):
    files = pa.table(DeltaTable(sales).get_add_actions(flatten=True)).to_pylist()
    table = only(desilt("health", sales, "--partitions"))
    assert (table["format"], table["files"]) == ("delta", len(files))
    assert table["bytes"] == sum(file["size_bytes"] for file in files)
    assert [p["values"]["day"] for p in table["partitions"]] == [f"2026-01-0{n}" for n in (1, 2, 3)]
    for partition in table["partitions"]:
        day = date.fromisoformat(partition["values"]["day"])
        sizes = [file["size_bytes"] for file in files if file["partition.day"] == day]
        assert (partition["files"], partition["bytes"]) == (len(sizes), sum(sizes))
        assert partition["median_bytes"] == int(statistics.median(sizes))
        assert sum(each["files"] for each in partition["histogram"]) == len(sizes)


def test_where_selects_partitions_and_rejects_other_columns(desilt, sales):
    table = only(desilt("health", sales, "--partitions", "--where", "day >= '2026-01-03'"))
    assert (table["files"], len(table["partitions"]), alerts(table)) == (10, 1, [])
    assert "day" in desilt.run("health", sales, "--where", "id = 1", code=2).stderr


def test_compaction_achieves_what_health_said(desilt, tmp_path):
    for n in range(20):
        write_deltalake(
            tmp_path, pa.table({"id": [n], "k": [n % 3]}), mode="append", partition_by="k"
        )
    promised = only(desilt("health", tmp_path))["compaction"]
    assert desilt("why", tmp_path)["causes"][0]["kind"] == "trickle-inserts"
    assert desilt("compact", tmp_path)["bytes_removed"] == promised["bytes_rewritten"]
    assert len(DeltaTable(tmp_path).file_uris()) == promised["files_after"] == 3
    after = desilt("why", tmp_path)
    assert (after["verdict"], after["causes"][0]["kind"]) == ("healthy", "trickle-inserts")
    assert [writer["operation"] for writer in after["writers"]] == ["WRITE"]
    assert only(desilt("health", tmp_path))["growth_per_day"]["files"] == 19


def test_a_lake_is_ranked_past_a_broken_table(desilt, tmp_path):
    SizedTable(tmp_path / "a/good").add(3, 256 * MB).commit()
    SizedTable(tmp_path / "b/bad").add(300, 10 * KB).commit()
    SizedTable(tmp_path / "broken").add(1, MB).commit()
    (tmp_path / "broken/_delta_log" / f"{1:020d}.json").write_text("{not json\n")
    for n in range(40):
        sparse_parquet(tmp_path / f"raw/day={n % 2}/{n}.parquet", KB)
    (tmp_path / "old").mkdir()
    for n in range(12):
        pyarrow.orc.write_table(pa.table({"id": [n]}), tmp_path / f"old/{n:06d}_0.orc")

    result = desilt("health", tmp_path, "--why", 2, code=5)
    ranking = [(os.path.basename(t["table"]), t["format"], t["harm"]) for t in result["tables"]]
    assert ranking == [
        ("bad", "delta", 299),
        ("raw", "parquet", 39),
        ("old", "orc", 11),
        ("good", "delta", 0),
    ]
    causes = [t["diagnosis"]["causes"][0]["kind"] for t in result["tables"] if "diagnosis" in t]
    assert causes == ["shuffle-fanout", "landing-zone"]
    assert result["tables"][1]["reads"]["now"]["lists"] == 3
    (failure,) = result["failures"]
    assert f"{1:020d}.json" in failure["error"]
    text = desilt.run("health", tmp_path, code=5).stdout
    assert text.index("b/bad") < text.index("a/good") < text.index("Could not read")
    assert "nothing" in desilt.run("health", tmp_path / "nothing", code=1).stderr


def test_check_follows_thresholds_from_flags_and_the_config_file(desilt, tmp_path):
    path = SizedTable(tmp_path / "t", ["day"]).add(1001, 11 * MB, "a").commit().path
    assert alerts(only(desilt("health", path))) == ["small-files", "crowded-partition"]
    assert desilt("health", path, "--check", code=6)["error"]["kind"] == "alert"
    config = tmp_path / "desilt.yaml"
    config.write_text("health:\n  small-file: 8MB\n  partition-files: 2000\n")
    relaxed = ["health", path, "--check", "--config", config]
    assert alerts(only(desilt(*relaxed))) == []
    strict = only(desilt(*relaxed, "--partition-files", 5, "--partitioned-table", "1TB", code=6))
    assert alerts(strict) == ["crowded-partition", "small-partitioned-table"]


def test_vacuum_frees_what_health_said(desilt, tmp_path):
    retention = {"delta.deletedFileRetentionDuration": "interval 0 seconds"}
    rows = pa.table({"id": range(100), "k": [0, 1] * 50})
    write_deltalake(tmp_path, rows, partition_by="k", configuration=retention)
    (dead,) = (tmp_path / "k=1").iterdir()
    write_deltalake(
        tmp_path, rows.filter(pa.array([False, True] * 50)), mode="overwrite", predicate="k = 1"
    )
    os.utime(dead, (time.time() - 30 * DAY,) * 2)
    table = only(desilt("health", tmp_path, "--partitions"))
    by_value = {p["values"]["k"]: p["vacuum_bytes"] for p in table["partitions"]}
    assert by_value == {"0": 0, "1": dead.stat().st_size}
    assert desilt("vacuum", tmp_path)["bytes_deleted"] == table["vacuum_bytes"]


def test_direct_lake_headroom_and_date(desilt, tmp_path):
    table = SizedTable(tmp_path, age=10 * DAY - 60)
    for _ in range(10):
        table.add(40, GB).commit(pause=DAY)
    found = only(desilt("health", tmp_path, "--capacity", "F8"))
    files, _, rows = found["direct_lake"]["limits"]
    assert (files["headroom"], found["growth_per_day"]["files"]) == (600, 40)
    assert abs(datetime.fromisoformat(files["runs_out"]) - datetime.now() - timedelta(15)).days <= 1
    assert (rows["used"], alerts(found)) == (400 * (GB // 100), ["direct-lake-limit"])
    assert "F64" in desilt.run("health", tmp_path, "--capacity", "F63", code=2).stderr


def test_v_order_is_reported(desilt, tmp_path, sales):
    marked = {"com.microsoft.parquet.vorder.enabled": "true"}
    pq.write_table(pa.table({"id": [1]}).replace_schema_metadata(marked), tmp_path / "a.parquet")
    assert only(desilt("health", tmp_path))["v_order"]
    assert not only(desilt("health", sales))["v_order"]


def share_holding(ranges, values):
    return statistics.mean(sum(lo <= v <= hi for lo, hi in ranges) / len(ranges) for v in values)


def test_lookup_shares_match_real_lookups(desilt, tmp_path):
    rng = random.Random(1)
    for file in range(10):
        ids = range(file * 1000, file * 1000 + 1000)
        columns = {
            "sorted": ids,
            "random": [rng.random() for _ in ids],
            "drifting": [n + rng.randrange(3000) for n in ids],
            "text": [f"key-{n % 1000:04d}" for n in ids],
            "nested": [{"at": datetime(2026, 1, 1) + timedelta(minutes=n)} for n in ids],
            "half": [file // 5] * 1000,
        }
        groups = WriterProperties(max_row_group_size=250)
        write_deltalake(
            tmp_path,
            pa.table(columns),
            mode="append",
            partition_by="half",
            writer_properties=groups,
        )
    names = ["sorted", "random", "drifting", "text", "nested.at"]
    *lookups, half = only(desilt("health", tmp_path, "--lookup", ",".join([*names, "HALF"])))[
        "lookups"
    ]
    files = [pq.read_table(path, partitioning=None).flatten() for path in tmp_path.glob("half=*/*")]
    for name, lookup in zip(names, lookups, strict=True):
        columns = [file[name].to_pylist() for file in files]
        groups = [column[at : at + 250] for column in columns for at in range(0, 1000, 250)]
        values = rng.sample([value for column in columns for value in column], 500)
        for key, pieces in [("file_share", columns), ("row_group_share", groups)]:
            real = share_holding([(min(piece), max(piece)) for piece in pieces], values)
            assert lookup[key] == pytest.approx(real, rel=0.1), (name, key)
    assert (half["file_share"], half["row_group_share"]) == (0.5, 0.5)
    assert "drifting" in desilt.run("health", tmp_path, "--lookup", "nope", code=2).stderr


def test_every_public_delta_table_is_measured_and_explained(desilt, fixtures):
    result = desilt("health", fixtures / "delta", "--why", 100, "--partitions", code=None)
    assert result["failures"] == []
    assert len(result["tables"]) == len(list((fixtures / "delta").iterdir()))
    assert any(table["deleted_share"] > 0 for table in result["tables"])


def test_predict(desilt):
    assert desilt("predict", "--tasks", 200, "--partitions", 30)["files_per_write"] == 6000
    fast, slow = (desilt("predict", "--tasks", 4, "--every", every) for every in ("10s", "5m"))
    assert fast["files_per_day"] == 30 * slow["files_per_day"] == 4 * 8640
    assert "6,000 files" in desilt.run("predict", "--partitions", 30).stdout
    assert desilt("predict", "--tasks", 4, "--size", "1GB")["remedies"] == []
    sized = desilt("predict", "--target-size", "100MB")
    assert (sized["target_bytes"], sized["advisory_bytes"]) == (100 * MB, 200 * MB)


@pytest.mark.parametrize(
    "flags",
    [
        ["--tasks", "-1"],
        ["--tasks", 1 << 40],
        ["--conf", "spark.sql.shuffle.partitions"],
        ["--conf", "spark.sql.shuffle.partitions=many"],
        ["--every", "10"],
        ["--cores", "-4"],
    ],
)
def test_predict_rejects_nonsense(desilt, flags):
    assert desilt("predict", *flags, code=2)["error"]["kind"] == "usage"


def test_an_iceberg_catalog_with_hidden_partitions(desilt, tmp_path):
    uri, warehouse = f"sqlite:///{tmp_path}/catalog.db", tmp_path.as_uri()
    catalog = SqlCatalog("lake", uri=uri, warehouse=warehouse)
    catalog.create_namespace("db")
    hours = [datetime(2026, 1, 1) + timedelta(hours=n) for n in range(48)]
    rows = pa.table({"id": range(48), "at": hours})
    table = catalog.create_table("db.events", rows.schema)
    with table.update_spec() as spec:
        spec.add_field("at", HourTransform())
    table.append(rows)
    env = {"PYICEBERG_CATALOG__LAKE__TYPE": "sql", "PYICEBERG_CATALOG__LAKE__URI": uri}

    found = only(desilt("health", "lake", "--partitions", "--lookup", "id", "--why", 1, env=env))
    sizes = table.inspect.files()["file_size_in_bytes"].to_pylist()
    assert (found["table"], found["files"], found["bytes"]) == ("lake.db.events", 48, sum(sizes))
    assert {"at_hour": "2026-01-02-23"} in [p["values"] for p in found["partitions"]]
    assert found["lookups"][0]["file_share"] == pytest.approx(1 / 48)
    (cause,) = found["diagnosis"]["causes"]
    assert "lake.db.events --partition-by 'day(at)'" in cause["remedy"]


def test_deleted_share_equals_what_a_reader_misses(desilt, fixtures):
    path = fixtures / "delta/dv-partitioned-with-checkpoint"
    stored = pa.table(DeltaTable(path).get_add_actions())["num_records"].to_pylist()
    table = only(desilt("health", path))
    assert table["deleted_share"] == pytest.approx(1 - delta_rs_rows(path).total() / sum(stored))
    assert table["deleted_share"] > 0
    assert "deleted_share" not in table["estimates"]


def test_a_folder_has_only_row_groups_to_skip(desilt, tmp_path):
    prices = pa.array(range(1000)).cast(pa.decimal128(25, 2))
    pq.write_table(pa.table({"price": prices}), tmp_path / "a.parquet", row_group_size=100)
    (lookup,) = only(desilt("health", tmp_path, "--lookup", "price"))["lookups"]
    assert (lookup["file_share"], lookup["row_group_share"]) == (1, pytest.approx(0.1))


def test_a_listing_folds_healthy_tables_and_ends_with_its_summary(desilt, tmp_path):
    SizedTable(tmp_path / "bad").add(30, KB).commit()
    SizedTable(tmp_path / "tmp_worse").add(90, KB).commit()
    for n in range(6):
        SizedTable(tmp_path / f"fine{n}").add(1, 256 * MB).commit()
    flags = ("health", tmp_path, "--exclude", "tmp_*")
    lines = desilt.run(*flags).stdout.splitlines()
    assert [line[:16] for line in lines if "fine" in line] == ["6 healthy tables"]
    assert lines[-3].startswith("Needing attention: 1 of 7 tables. In all 36 files")
    assert sum("fine" in line for line in desilt.run(*flags, "--all").stdout.splitlines()) == 6
    result = desilt(*flags)
    assert (len(result["tables"]), result["excluded"]) == (7, [str(tmp_path / "tmp_worse")])

"""One cycle, on tables that other engines write and judge."""

import os
import time
import uuid

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from support.iceberg import IcebergSubject
from support.remote import RemoteDelta
from support.rows import delta_rs_rows, duckdb_rows
from support.servers import azure, gcs, s3  # noqa: F401
from support.subjects import DeltaSubject
from support.tables import delta_of, live_files, noise, version

NOW = ["--once", "--settle-after", "0s"]


def outcomes(result, table):
    return {d["action"]: d["outcome"] for d in result["decisions"] if d["table"] == str(table)}


def fragmented(root, files=5, rows=10):
    return delta_of(root, [noise(n * rows, rows) for n in range(files)])


def configure(tmp_path, text):
    (tmp_path / "desilt.yaml").write_text("auto:\n" + text)
    return ["--config", tmp_path / "desilt.yaml"]


def backdate(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize("kind", [DeltaSubject, IcebergSubject])
def test_a_hot_partition_is_merged_only_over_the_limit(desilt, tmp_path, kind):
    table = kind(tmp_path / "t")
    table.create([(0, "a", 0), (1, "b", 0)])
    for n in range(2, 7):
        table.append([(n, "a", n)] + [(-n, "b", n)] * (n < 4))
    before = table.rows()

    def run(*args):
        return desilt("auto", table.name, *args, env=table.env)

    assert outcomes(run("--once"), table.name)["compact"] == "waiting"
    planned = run("--dry-run", "--max-small-files", 4)
    assert len(table.live_files()) == 9
    done = run("--once", "--max-small-files", 4)
    assert done["decisions"][0]["tasks"] == planned["decisions"][0]["tasks"]
    assert [(t["partition"], t["files"]) for t in done["decisions"][0]["tasks"]] == [("part=a", 6)]
    assert run(*NOW)["files_removed"] == 3
    assert run(*NOW)["files_removed"] == 0
    assert (len(table.live_files()), table.rows()) == (2, before)


@pytest.mark.parametrize("store", ["s3", "gcs", "azure"])
def test_object_stores(desilt, request, store):
    server = request.getfixturevalue(store)
    table = RemoteDelta(server, "auto/db/t")
    before = table.rows()
    result = desilt("auto", f"{server.root}/auto", *NOW, env=server.env)
    assert (result["files_removed"], result["files_added"]) == (6, 2)
    assert outcomes(result, table.url)["vacuum"] == "needless"
    assert table.rows() == before


def test_rules_and_properties_choose_the_tables(desilt, tmp_path):
    lake = tmp_path / "lake"
    names = ["sales", "tmp_1", "raw/logs", "kept", "off", "sorted"]
    tables = {name: fragmented(lake / name) for name in names}
    off = {"desilt.auto": "false"}
    DeltaTable(tables["off"]).alter.set_table_properties(off, raise_if_not_exists=False)
    config = """
      roots: [./lake]
      exclude: ["tmp_*", ./lake/raw, typo]
      rules:
        - {match: kept, skip: [compact]}
        - {match: sorted, order: x DESC}
    """
    result = desilt("auto", *NOW, *configure(tmp_path, config))
    assert [name for name in names if len(live_files(tables[name])) == 1] == ["sales", "sorted"]
    assert outcomes(result, "typo") == outcomes(result, tables["off"]) == {"watch": "skipped"}
    assert outcomes(result, tables["sorted"])["cluster"] == "done"
    keys = pq.read_table(live_files(tables["sorted"])[0])["x"].to_pylist()
    assert len(keys) == 50 and keys == sorted(keys, reverse=True)


def test_a_plain_folder_is_swapped_only_if_named(desilt, tmp_path):
    for folder in ["named", "other", "outer", "outer/inner"]:
        (tmp_path / folder).mkdir()
        for n in range(4):
            pq.write_table(noise(n, 1), tmp_path / folder / f"part-{n}.parquet")
    before = duckdb_rows(tmp_path.glob("named/*.parquet"))
    assert desilt("auto", tmp_path, *NOW)["files_removed"] == 0
    assert desilt("auto", tmp_path, *NOW, "--in-place", tmp_path)["files_removed"] == 0
    refused = desilt("auto", tmp_path, *NOW, "--in-place", tmp_path / "outer", code=3)
    assert "holds another table" in refused["error"]["message"]
    named = ["--in-place", tmp_path / "named"]
    assert desilt("auto", tmp_path, *NOW, *named, "--dry-run")["files_removed"] == 4
    assert desilt("auto", tmp_path, *NOW, *named)["files_removed"] == 4
    assert len(list(tmp_path.rglob("*.parquet"))) == 13
    assert duckdb_rows(tmp_path.glob("named/*.parquet")) == before


def test_the_budget_goes_to_the_smallest_files_first(desilt, tmp_path):
    coarse = fragmented(tmp_path / "a", 3, 400)
    fine = fragmented(tmp_path / "b", 30, 1)
    size = sum(file.stat().st_size for file in live_files(coarse) + live_files(fine))
    args = ["auto", tmp_path, *NOW, "--budget", f"{size - 1}B"]
    assert outcomes(desilt(*args), coarse)["compact"] == "deferred"
    assert (len(live_files(coarse)), len(live_files(fine))) == (3, 1)
    desilt(*args)
    assert len(live_files(coarse)) == 1


def test_vacuum_keeps_the_retention_and_spares_writes_under_way(desilt, tmp_path):
    hasty = {"delta.deletedFileRetentionDuration": "interval 0 hours"}
    for name, properties in [("usual", {}), ("hasty", hasty), ("long", {})]:
        write_deltalake(tmp_path / "lake" / name, noise(0, 1), configuration=properties)
        for days in [0.1, 3, 10]:
            stray = tmp_path / "lake" / name / f"part-99999-{uuid.uuid4()}-c000.parquet"
            pq.write_table(noise(0, 1), stray)
            backdate(stray, days)
    rules = "  rules: [{match: long, retain: 30d}, {match: usual, retain: 1d}]"
    result = desilt("auto", tmp_path / "lake", "--once", *configure(tmp_path, rules))
    left = {t.name: len(list(t.glob("part-99999-*"))) for t in (tmp_path / "lake").iterdir()}
    assert (left, result["files_deleted"]) == ({"usual": 2, "hasty": 1, "long": 3}, 3)
    assert delta_rs_rows(tmp_path / "lake" / "hasty").total() == 1


def test_iceberg_snapshots_expire_and_manifests_merge(desilt, tmp_path):
    table = IcebergSubject(tmp_path)
    shared = IcebergSubject(tmp_path)
    brief = {"history.expire.max-snapshot-age-ms": "1", "commit.manifest.min-count-to-merge": "5"}
    table.create([(0, "a", 0)], **brief)
    shared.create([(0, "a", 0)], **{"gc.enabled": "false"})
    for n in range(1, 22):
        table.append([(n, "a", n)])
    result = desilt("auto", "lake", "--once", env=table.env)
    assert outcomes(result, shared.name)["vacuum"] == "skipped"
    assert (result["snapshots_expired"], result["checkpoints"]) == (21, 1)
    assert len(table.load().inspect.manifests()) == 1
    assert len(table.rows()) == 22


def test_a_long_log_is_checkpointed_and_missing_statistics_are_filled_in(desilt, tmp_path):
    root = fragmented(tmp_path / "t", files=1)
    first = root / "_delta_log" / f"{0:020}.json"
    first.write_text(first.read_text().replace('"stats":', '"unused":'))
    for n in range(1, 102):
        first.with_name(f"{n:020}.json").write_text('{"commitInfo":{"operation":"WRITE"}}\n')
    result = desilt("auto", root, "--once")
    assert (result["files_analyzed"], result["checkpoints"]) == (1, 1)
    for commit in first.parent.glob("*.json"):
        if commit.stem != f"{102:020}":
            commit.unlink()
    assert DeltaTable(root).get_add_actions(flatten=True)["max.id"].to_pylist() == [9]
    assert set(outcomes(desilt("auto", root, "--once"), root).values()) == {"needless"}


def test_a_broken_table_does_not_stop_the_rest(desilt, tmp_path):
    broken = fragmented(tmp_path / "broken")
    sound = fragmented(tmp_path / "sound")
    (damaged := live_files(broken)[0]).write_bytes(b"x" * damaged.stat().st_size)
    result = desilt("auto", tmp_path, *NOW, code=5)
    assert damaged.name in result["error"]["message"]
    assert (version(broken), len(live_files(sound))) == (0, 1)
    desilt("auto", broken, *NOW, code=1)
    assert "check the" in desilt("auto", tmp_path / "gone", "--once", code=1)["error"]["message"]


@pytest.mark.parametrize(
    ("args", "config", "message"),
    [
        (["--budget", "500"], "", "a size or a time"),
        (["--skip", "vaccum"], "", 'cannot skip "vaccum"'),
        (["--max-small-files", "0"], "", "at least 1"),
        (["--exclude", "a["], "", "is not a pattern"),
        (["--in-place", "/data/*"], "", "name each folder"),
        (["--listen", "0"], "", "is for a service"),
        ([], "  exlude: [a]", "exlude"),
        ([], "  rules: [{retain: 30d}]", "add match"),
        ([], "  rules: [{match: t, target-size: 256}]", "with a unit"),
        ([], "  rules: [{match: t, order: 'a b c'}]", "cannot read the order"),
    ],
)
def test_a_wrong_request_changes_nothing(desilt, tmp_path, args, config, message):
    root = fragmented(tmp_path / "t")
    result = desilt("auto", root, *NOW, *args, *configure(tmp_path, config), code=2)
    assert message in result["error"]["message"]
    assert version(root) == 0

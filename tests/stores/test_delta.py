"""Delta tables on every store, also through a proxy that fails."""

import time

import duckdb
import pytest
from deltalake import write_deltalake
from support.proxy import DROP, chaos, in_turn, proxy
from support.remote import VACUUM_ALL, RemoteDelta


def age():
    """Stores keep times in whole seconds."""
    time.sleep(1.1)


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_health_compact_and_vacuum(desilt, server, name, seed):
    table = RemoteDelta(server, f"{name}/db/t", commits=4)
    before = table.rows()
    with proxy(server, chaos(seed, share=0.25 if seed else 0)) as flaky:
        (found,) = desilt("health", f"{server.root}/{name}", env=flaky.env)["tables"]
        assert (found["table"], found["files"]) == (table.url, 8)
        flaky.requests.clear()
        result = desilt("compact", table.url, env=flaky.env)
        assert (result["files_removed"], result["files_added"]) == (8, 2)
        if not seed:
            requests = result["requests"]
            assert sum(requests.values()) == len(flaky.requests)
        age()
        assert desilt("vacuum", table.url, *VACUUM_ALL, env=flaky.env)["files_deleted"] == 8
        assert desilt("vacuum", table.url, *VACUUM_ALL, env=flaky.env)["files_deleted"] == 0
    assert table.rows() == before
    assert table.operations().count("OPTIMIZE") == 1
    table.append()
    assert table.rows().total() == before.total() + 2


def test_each_small_input_costs_one_get(desilt, s3, name):
    table = RemoteDelta(s3, name, commits=5)
    inputs = [key for key in table.objects() if key.endswith(".parquet")]
    with proxy(s3) as watched:
        desilt("compact", table.url, env=watched.env)
    for key in inputs:
        assert [r.method for r in watched.requests if key in r.path] == ["GET"]


def test_a_curve_fetches_only_its_keys_a_second_time(desilt, s3, name):
    table = RemoteDelta(s3, name, commits=0)
    for first in range(0, 200_000, 20_000):
        query = f"""select range as id, sha256(range::varchar) || sha256((-range)::varchar) as body,
                           (hash(range) % 100)::int as x from range({first}, {first + 20_000})"""
        rows = duckdb.sql(query).to_arrow_table()
        write_deltalake(table.url, rows, mode="append", storage_options=s3.storage_options)
    before = table.rows()
    inputs = [key for key in table.objects() if key.endswith(".parquet")]

    with proxy(s3) as watched:
        options = ["--zorder", "id, x", "--memory", "140MB"]
        result = desilt("compact", table.url, *options, env=watched.env)

    ranges = [
        request.headers["range"].removeprefix("bytes=").split("-")
        for request in watched.requests
        if any(key in request.path for key in inputs)
    ]
    fetched = sum(int(last) + 1 - int(first) for first, last in ranges)
    assert 1.02 < fetched / result["bytes_removed"] < 1.25
    assert table.rows() == before


def test_a_commit_whose_reply_is_lost_is_recognised(desilt, server, name):
    table = RemoteDelta(server, name)
    before = table.rows()
    with proxy(server, in_turn(lambda request: request.commit, DROP)) as flaky:
        assert desilt("compact", table.url, env=flaky.env)["files_removed"] == 6
    assert sum(request.commit for request in flaky.requests) == 2
    assert table.operations() == ["WRITE"] * 3 + ["OPTIMIZE"]
    assert table.rows() == before


def test_nothing_is_deleted_while_the_outcome_is_unknown(desilt, s3, name):
    table = RemoteDelta(s3, name)
    before = table.rows()
    landed = []

    def blind_after_commit(request):
        if landed and request.method != "DELETE" and "delete" not in request.path:
            return 403
        if request.commit:
            landed.append(request)
            return DROP
        return None

    with proxy(s3, blind_after_commit) as flaky:
        assert "may or may not" in desilt.run("compact", table.url, env=flaky.env, code=1).stderr
    assert table.rows() == before
    assert desilt("compact", table.url, env=s3.env)["files_removed"] == 0


def test_a_409_is_retried_and_proves_nothing(desilt, server, name):
    table = RemoteDelta(server, name)
    with proxy(server, in_turn(lambda request: request.commit, 409, 503, 500)) as flaky:
        assert desilt("compact", table.url, env=flaky.env)["requests"]["failed"] == 3
    assert table.operations() == ["WRITE"] * 3 + ["OPTIMIZE"]


def test_an_append_wins_the_race(desilt, server, name):
    table = RemoteDelta(server, name)

    def append_first(request):
        if request.commit and table.appended == 3:
            table.append()

    with proxy(server, append_first) as racing:
        desilt("compact", table.url, env=racing.env)
    assert table.operations() == ["WRITE"] * 4 + ["OPTIMIZE"]
    assert table.rows().total() == 8


def test_odd_paths_and_other_spellings_keep_live_files(desilt, server, name):
    table = RemoteDelta(server, name, parts=["a b", "12:30", "50%", "a+b"], commits=2)
    before = table.rows()
    other = table.url.replace("s3://", "s3a://").replace("abfss://", "wasbs://")
    assert desilt("compact", other.replace(".dfs.", ".blob."), env=server.env)["files_added"] == 4
    table.append()
    age()
    assert desilt("vacuum", other + "/", *VACUUM_ALL, env=server.env)["files_deleted"] == 8
    assert table.rows().total() == before.total() + 4


def test_an_absolute_s3a_path_keeps_its_file(desilt, s3, name):
    table = RemoteDelta(s3, name, commits=1)
    first = "_delta_log/00000000000000000000.json"
    absolute = f'"path":"{table.url.replace("s3://", "s3a://")}/'.encode()
    table.put(first, table.get(first).replace(b'"path":"', absolute))
    before = table.objects()
    table.put("part=a/part-00000-0b8f3c2e-6a51-4d0c-9a3e-5f1d2c7b8e90-c000.parquet", b"x")
    age()
    assert desilt("vacuum", table.url, *VACUUM_ALL, env=s3.env)["files_deleted"] == 1
    assert set(table.objects()) >= set(before)


def test_ingest_creates_a_table_in_a_store(desilt, server, name, tmp_path):
    (tmp_path / "a.json").write_text('{"id": 1}\n{"id": 2}\n')
    table = RemoteDelta(server, name, commits=0)
    for rows in (2, 0):
        assert desilt("ingest", tmp_path, table.url, env=server.env)["rows"] == rows
    assert table.rows().total() == 2

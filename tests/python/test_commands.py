"""Each command as a Python function."""

import dataclasses
import json
import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import desilt
import pytest
from desilt import _binary, options, results
from playwright.sync_api import sync_playwright
from support.faults import fragment
from support.subjects import DeltaSubject


@pytest.fixture
def table(tmp_path):
    table = DeltaSubject(tmp_path / "t")
    table.expected = fragment(table)
    return table


def program(path, body, monkeypatch):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    monkeypatch.setenv("DESILT_BINARY", str(path))


def unread_keys(printed, result, where=""):
    """Yields the keys of the program's JSON that the result has no field for."""
    if isinstance(result, list):
        for one, other in zip(printed or [], result, strict=True):
            yield from unread_keys(one, other, where)
    elif dataclasses.is_dataclass(result):
        names = {f.metadata.get("key", f.name): f.name for f in dataclasses.fields(result)}
        for key, value in printed.items():
            if key in names:
                yield from unread_keys(value, getattr(result, names[key]), f"{where}.{key}")
            else:
                yield f"{where}.{key}"


@pytest.fixture(autouse=True)
def results_hold_every_key(monkeypatch):
    def call(decode, command, *arguments, **named):
        def checked(printed):
            result = decode(printed)
            assert not set(unread_keys(printed, result, command))
            return result

        return _binary.call(checked, command, *arguments, **named)

    monkeypatch.setattr("desilt._commands.call", call)


def listed(heading, pattern, *command):
    text = subprocess.check_output([desilt.find_binary(), *command, "--help"], text=True)
    return set(re.findall(pattern, text.split(f"\n{heading}:\n")[1].split("\n\n")[0], re.M))


def test_every_command_and_flag_has_its_function_and_option():
    commands = listed("Available Commands", r"^  (\w+)") - {"help", "completion"}
    assert commands <= set(desilt.__all__)
    for command in commands - {"demo"}:
        kind = getattr(options, command.title(), options.Change)
        flags = listed("Flags", r"^ +(?:-\w, )?--([\w-]+)", command) - {"help", "all"}
        own = kind.__optional_keys__ - options.Access.__optional_keys__
        if command == "task":  # There it is an argument, because it changes the result's type.
            own |= {"dry_run"}
        assert {flag.replace("-", "_") for flag in flags} == own, command


def test_compact_and_vacuum(table):
    preview = desilt.compact(table.root, dry_run=True, target_size=64 << 20)
    assert preview.dry_run and preview.version is None and preview.target.size == 64 << 20
    assert sum(task.files for task in preview.tasks) == len(table.live_files()) == 7
    done = desilt.compact(table.root, sort=["value DESC", "id"], where=None, full=False)
    assert (done.files_removed, done.files_added, done.rows) == (7, 2, len(table.expected))
    assert done.order.startswith("sort(value DESC") and done.order.endswith(", id)")
    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert desilt.vacuum(table.root, before=yesterday, allow_short_retention=True).files == []
    swept = desilt.vacuum(table.root, retain=timedelta(0), allow_short_retention=True)
    assert swept.files_deleted >= 7 and table.stored_files() == table.live_files()
    assert desilt.analyze(table.root).files_analyzed == 0
    assert table.rows() == table.expected


def test_sql_returns_the_result_of_its_statement(table):
    def run(statement):
        return desilt.sql(statement.replace("$t", f"'{table.root}'"))

    detail = run("DESCRIBE DETAIL $t")
    assert (detail.files, detail.partition_columns) == (7, ["part"])
    assert abs(datetime.now(UTC) - detail.modified) < timedelta(hours=1)
    assert run("-- nightly\nOPTIMIZE $t").files_added == 2
    assert run("DESCRIBE HISTORY $t LIMIT 1").history[0].operation == "OPTIMIZE"
    assert isinstance(run("VACUUM $t DRY RUN"), results.Vacuum)
    assert isinstance(run("ANALYZE TABLE $t"), results.Analysis)
    altered = run("ALTER TABLE $t SET TBLPROPERTIES (delta.targetFileSize = '64mb')")
    assert isinstance(altered, results.Properties) and altered.version


def test_plan_task_and_commit(table, tmp_path):
    plan = tmp_path / "plan.jsonl"
    assert desilt.plan(table.root, plan).task_count == 2
    assert desilt.task(plan, dry_run=True).files_removed == 7
    desilt.task(plan, index=0, results=tmp_path / "results")
    with pytest.raises(desilt.PartialError) as raised:
        desilt.commit(plan, tmp_path / "results")
    assert raised.value.result.tasks_missing == [1]
    assert pickle.loads(pickle.dumps(raised.value)).result == raised.value.result
    assert desilt.commit(plan, desilt.task(plan, index=[1]), tmp_path / "results").files_added == 1
    assert table.rows() == table.expected and len(table.live_files()) == 2


def test_auto(table):
    planned = desilt.auto(table.root.parent, dry_run=True, settle_after="0s", max_small_files=2)
    done = desilt.auto(table.root.parent, once=True, settle_after="0s", max_small_files=2)
    assert (done.tables, done.files_removed) == (1, planned.files_removed)
    [compaction] = [one for one in done.decisions if one.action == "compact"]
    assert compaction.work.files_added == len(table.live_files()) == 2
    assert table.rows() == table.expected


def test_ingest(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a,b.csv").write_text("id;part;value\n1;é;NA\n2;b;-\n", encoding="utf-8")
    done = desilt.ingest(
        tmp_path / "in",
        tmp_path / "t",
        partition_by="part",
        type={"id": "long", "value": "decimal(10,2)"},
        null=["NA", "-"],
        include="a,b.*",
        settle="0s",
    )
    assert (done.created, done.rows, done.files_added) == (True, 2, 2)
    assert DeltaSubject(tmp_path / "t").rows() == [(1, "é", None), (2, "b", None)]


def test_predict_and_demo():
    job = desilt.predict(tasks=200, partitions=30, every=timedelta(hours=1))
    assert (job.files_per_write, job.files_per_day, job.shuffle) == (6000, 144_000, None)
    conf = {"spark.sql.adaptive.enabled": False, "spark.sql.shuffle.partitions": 70}
    assert desilt.predict(size="1GB", conf=conf).shuffle.tasks == 70
    demo = desilt.demo()
    assert demo.before.tables[0].files > 100 * demo.after.tables[0].files
    assert demo.why.causes[0].kind == "frequent-commits" and demo.why.causes[0].remedies[0].code


def test_health_as_a_data_frame(table):
    health = desilt.health(table.root, partitions=True, capacity="F64", lookup=["id"], why=1)
    [row] = health.to_pandas().to_dict("records")
    assert (row["table"], row["files"], row["compaction.files_after"]) == (table.name, 7, 2)
    assert row["alerts"] == ["small-partitioned-table"]
    by_partition = health.to_pandas(partitions=True)
    assert sorted(by_partition["values.part"]) == ["a", "b"] and by_partition["files"].sum() == 7
    assert health.tables[0].diagnosis.files == desilt.why(table.root).files == 7
    with pytest.raises(desilt.UsageError, match="partitions=True"):
        desilt.health(table.root).to_pandas(partitions=True)


def test_a_notebook_shows_the_report(chromium, tmp_path, monkeypatch):
    table = DeltaSubject(tmp_path / '"><b id=injected>')
    fragment(table)
    assert desilt.health(table.root, page=False)._repr_html_() is None
    monkeypatch.setitem(sys.modules, "IPython", None)
    cell = desilt.health(table.root)._repr_html_()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, complaints = browser.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.set_content(cell)
        report = page.frame_locator("iframe")
        assert table.root.name in report.locator("body").inner_text()
        assert page.locator("#injected").count() == report.locator("#injected").count() == 0
        assert complaints == []


def test_each_exit_code_is_an_exception(table, tmp_path):
    with pytest.raises(desilt.DesiltError, match="nothing at .*--full") as raised:
        desilt.compact("--full")
    assert type(raised.value) is desilt.DesiltError and raised.value.result is None
    with pytest.raises(desilt.UsageError, match="--targt-size"):
        desilt.compact(table.root, targt_size=1)
    with pytest.raises(desilt.UsageError, match="not a duration"):
        desilt.vacuum(table.root, retain=7)
    with pytest.raises(desilt.RefusedError, match="retention"):
        desilt.vacuum(table.root, retain="1h")
    with pytest.raises(desilt.AlertError) as raised:
        desilt.health(table.root, check=True, page=True)
    assert raised.value.result.tables[0].alerts and "<html" in raised.value.result.page
    desilt.plan(table.root, tmp_path / "plan")
    report = desilt.task(tmp_path / "plan")
    desilt.compact(table.root)
    with pytest.raises(desilt.ConflictError):
        desilt.commit(tmp_path / "plan", report)


def test_a_killed_or_missing_program_is_an_error(tmp_path, monkeypatch, caplog):
    program(tmp_path / "dies", "echo 'desilt: warning: 100%s' >&2; kill -9 $$", monkeypatch)
    with pytest.raises(desilt.DesiltError, match="code -9 and no result"):
        desilt.compact("t")
    assert caplog.record_tuples == [("desilt", logging.WARNING, "100%s")]
    monkeypatch.setenv("DESILT_BINARY", str(tmp_path / "absent"))
    with pytest.raises(desilt.DesiltError, match="cannot find the program .*absent"):
        desilt.compact("t")


def test_secrets_reach_the_store_but_not_the_command_line(tmp_path, monkeypatch):
    real = desilt.find_binary()
    program(tmp_path / "spy", f'echo "$@" > {tmp_path}/line; exec {real} "$@"', monkeypatch)
    signatures = []

    class Forbidding(BaseHTTPRequestHandler):
        def refuse(self):
            signatures.append(self.headers["Authorization"])
            self.send_error(403)

        do_GET = do_HEAD = refuse

    with ThreadingHTTPServer(("127.0.0.1", 0), Forbidding) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}", "AWS_REGION": "x"}
        keys = {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
        with pytest.raises(desilt.DesiltError) as raised:
            desilt.compact("s3://bucket/t", storage_options=keys, env=env)
        server.shutdown()
    assert signatures and all("dummy-id" in signature for signature in signatures)
    assert "dummy-secret" not in (tmp_path / "line").read_text() + str(raised.value)


def test_ctrl_c_stops_the_program_cleanly(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.json").write_text(json.dumps({"id": 1}))
    code = "import desilt; desilt.ingest('in', 't', watch=True, every='1s', settle='0s')"
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); " + code
    env = os.environ | {"PYTHONPATH": str(Path(desilt.__file__).parent.parent)}
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True
    ) as python:
        while not list(tmp_path.glob("t/_delta_log/*.json")):
            assert python.poll() is None
            time.sleep(0.05)
        child = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().strip()
        python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.communicate()[1]
    assert child and not Path("/proc", child).exists()

"""Runs the Go store tests against each server."""

import os
import subprocess
from pathlib import Path

import pytest
from support.proxy import CUT, DROP, in_turn, proxy
from support.servers import BUCKET


@pytest.fixture(scope="module")
def go_test(tmp_path_factory):
    binary = tmp_path_factory.mktemp("go") / "stores.test"
    build = ["go", "test", "-c", "-tags=servers", "-ldflags=-s -w", "-o", binary]
    subprocess.run([*build, "./internal/store/connect"], cwd=Path(__file__).parents[2], check=True)

    def run(test, root, env):
        env = os.environ | env | {"DESILT_TEST_ROOT": root}
        command = [binary, "-test.v", f"-test.run=^{test}$"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert f"--- PASS: {test} " in done.stdout, done.stdout + done.stderr

    return run


def test_every_store_conforms(go_test, server, name):
    go_test("TestConformance", f"{server.root}/{name}", server.env)


def test_hdfs_conforms(go_test, hdfs, name):
    go_test("TestConformance", f"{hdfs.root}/{name}", hdfs.env)


def test_large_transfers_survive_lost_replies(go_test, server, name):
    # The GCS emulator appends a resent part, which the service ignores, so parts only get errors.
    parts = in_turn(lambda r: len(r.body) > 4 << 20, 503, 500 if server.kind == "gcs" else DROP)
    last = in_turn(
        lambda r: (
            (r.method == "POST" and "uploadId" in r.path)
            or "comp=blocklist" in r.path
            or (server.kind == "gcs" and len(r.body) == 1 << 20)
        ),
        DROP,
    )
    reads = in_turn(
        lambda r: r.method == "GET" and (server.kind != "gcs" or "alt=media" in r.path), CUT, CUT
    )
    fates = []

    def rule(request):
        fates.append(parts(request) or last(request) or reads(request))
        return fates[-1]

    with proxy(server, rule) as flaky:
        go_test("TestLargeRoundTrip", f"{server.root}/{name}", flaky.env)
    assert len([fate for fate in fates if fate]) == 5


def test_parts_are_equal_and_at_least_5_mib(go_test, s3, name):
    with proxy(s3) as watched:
        go_test("TestLargeRoundTrip", f"{s3.root}/{name}", watched.env)
    parts = sorted((r.path, len(r.body)) for r in watched.requests if "partNumber" in r.path)
    first, second, last = (size for _, size in parts)
    assert first == second >= max(5 << 20, last)


def test_a_cancelled_upload_is_aborted(go_test, s3, name):
    with proxy(s3) as watched:
        go_test("TestCancelledUpload", f"{s3.root}/{name}", watched.env)
    assert any("uploads" in request.path for request in watched.requests)
    assert not s3.client().list_multipart_uploads(Bucket=BUCKET, Prefix=name).get("Uploads")

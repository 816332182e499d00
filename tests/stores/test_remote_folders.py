"""Plain folders in object stores, judged by DuckDB."""

import itertools
import os
import subprocess

import polars as pl
import pytest
from support.faults import VACUUM_ALL
from support.folders import data_files, folder_rows, write_folder
from support.proxy import DROP, chaos, proxy
from support.servers import BUCKET


def test_a_folder_goes_up_is_swapped_and_comes_down(desilt, server, name, tmp_path):
    source = write_folder(tmp_path / "t", ["k=a b", "k=a%3Ab"])
    url = f"{server.root}/{name}"
    with proxy(server, chaos(seed=3, share=0.1)) as flaky:
        desilt("compact", source, "--out", url, "--where", "k = 'a b'", env=flaky.env)
        assert desilt("compact", url, "--in-place", env=flaky.env)["files_removed"] == 3
        desilt("compact", url, "--out", tmp_path / "back", env=flaky.env)
    assert folder_rows(tmp_path / "back") == folder_rows(source)
    assert len(data_files(tmp_path / "back")) == 2


def test_a_swap_is_undone_and_later_vacuumed(desilt, server, name, tmp_path):
    source = write_folder(tmp_path / "t", ["k=a b"])
    url = f"{server.root}/{name}"
    desilt("compact", source, "--out", url, "--where", "k = 'none'", env=server.env)
    desilt("compact", url, "--in-place", env=server.env)
    assert desilt("undo", url, env=server.env)["files_restored"] == 3
    assert desilt("compact", url, "--in-place", env=server.env)["files_removed"] == 3
    assert desilt("vacuum", url, env=server.env)["files_deleted"] == 0
    assert desilt("vacuum", url, *VACUUM_ALL, env=server.env)["files_deleted"] == 3 + 1
    desilt.run("undo", url, env=server.env, code=3)
    desilt("compact", url, "--out", tmp_path / "back", env=server.env)
    assert folder_rows(tmp_path / "back") == folder_rows(source)


def upload(client, source, prefix):
    for file in data_files(source):
        key = f"{prefix}/{file.relative_to(source)}"
        client.put_object(Bucket=BUCKET, Key=key, Body=file.read_bytes())


def test_files_leave_the_tables_prefix_only_with_consent(desilt, s3, name, tmp_path):
    source = write_folder(tmp_path / "t")
    client = s3.client()
    upload(client, source, f"{name}/t")
    url = f"{s3.root}/{name}/t"
    assert ".t.desilt/_allow" in desilt("compact", url, "--in-place", env=s3.env)["notes"][0]
    assert [top.name for top in download(client, name, tmp_path / "inside").iterdir()] == ["t"]
    desilt("undo", url, env=s3.env)

    client.put_object(Bucket=BUCKET, Key=f"{name}/.t.desilt/_allow", Body=b"")
    desilt("compact", url, "--in-place", env=s3.env)

    assert pl.read_parquet(download(client, f"{name}/t", tmp_path / "outside")).height == 60
    assert desilt("undo", url, env=s3.env)["files_restored"] == 6
    desilt("compact", url, "--in-place", env=s3.env)
    assert desilt("vacuum", url, *VACUUM_ALL, env=s3.env)["files_deleted"] == 6 + 1


@pytest.mark.parametrize("denied", ["part-1.parquet", "k=1/"])
def test_a_swap_that_may_not_delete_leaves_the_folder_as_it_was(desilt, s3, name, tmp_path, denied):
    source = write_folder(tmp_path / "t", ["k=1"])
    client = s3.client()
    upload(client, source, name)

    def rule(request):
        deletes = request.method == "DELETE" or "?delete" in request.path
        return 403 if deletes and denied in request.path + request.body.decode() else None

    with proxy(s3, rule) as strict:
        done = desilt.run("compact", f"{s3.root}/{name}", "--in-place", env=strict.env, code=1)
    assert "cannot be removed" in done.stderr
    after = download(client, name, tmp_path / "after")
    assert [file.name for file in data_files(after)] == [file.name for file in data_files(source)]
    assert folder_rows(after) == folder_rows(source)


def download(client, prefix, root):
    for item in client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/")["Contents"]:
        file = root / item["Key"].removeprefix(f"{prefix}/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(client.get_object(Bucket=BUCKET, Key=item["Key"])["Body"].read())
    return root


def kill_at(command, server, nth):
    """Sends SIGKILL as the nth change is on its way, and reports whether there was one."""
    changes = itertools.count(1)

    def rule(request):
        if request.method not in ("GET", "HEAD") and next(changes) == nth:
            run.kill()
            return DROP
        return None

    with proxy(server, rule) as deadly:
        run = subprocess.Popen(command, env=os.environ | deadly.env, stdout=subprocess.DEVNULL)
        return run.wait() != 0


def test_kill_at_each_write_copy_and_delete(desilt, s3, name, tmp_path):
    source = write_folder(tmp_path / "t", files=2)
    client = s3.client()
    before = folder_rows(source)
    killed = []
    for nth in range(1, 100):
        prefix = f"{name}/{nth}"
        upload(client, source, prefix)
        if not kill_at([desilt.binary, "compact", f"{s3.root}/{prefix}", "--in-place"], s3, nth):
            break
        killed.append(prefix)
    assert 10 <= len(killed) < 99
    for prefix in killed:
        desilt("compact", f"{s3.root}/{prefix}", "--in-place", env=s3.env)
        after = download(client, prefix, tmp_path / prefix)
        assert (folder_rows(after), len(data_files(after))) == (before, 2), prefix


def test_an_undo_killed_at_each_change_is_finished(desilt, s3, name, tmp_path):
    source = write_folder(tmp_path / "t", ["k=1"], files=2)
    client = s3.client()
    for nth in itertools.count(1):
        prefix = f"{name}/{nth}"
        upload(client, source, prefix)
        desilt("compact", f"{s3.root}/{prefix}", "--in-place", env=s3.env)
        if not kill_at([desilt.binary, "undo", f"{s3.root}/{prefix}"], s3, nth):
            break
        desilt("undo", f"{s3.root}/{prefix}", env=s3.env)
        after = download(client, prefix, tmp_path / prefix)
        assert [file.name for file in data_files(after)] == ["part-0.parquet", "part-1.parquet"]
        assert folder_rows(after) == folder_rows(source), nth
    assert nth > 8

"""Plain folders in object stores, judged by DuckDB."""

import itertools
import os
import subprocess

from support.folders import data_files, folder_rows, write_folder
from support.proxy import DROP, chaos, proxy
from support.servers import BUCKET


def test_a_folder_goes_up_is_swapped_and_comes_down(desilt, server, name, tmp_path):
    source, url = write_folder(tmp_path / "t", ["k=a b", "k=a%3Ab"]), f"{server.root}/{name}"
    with proxy(server, chaos(seed=3, share=0.1)) as flaky:
        desilt("compact", source, "--out", url, "--where", "k = 'a b'", env=flaky.env)
        assert desilt("compact", url, "--in-place", env=flaky.env)["files_removed"] == 3
        desilt("compact", url, "--out", tmp_path / "back", env=flaky.env)
    assert folder_rows(tmp_path / "back") == folder_rows(source)
    assert len(data_files(tmp_path / "back")) == 2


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


def test_c14_kill_at_each_write_copy_and_delete(desilt, s3, name, tmp_path):
    source, client = write_folder(tmp_path / "t", files=2), s3.client()
    before, killed = folder_rows(source), []
    for nth in range(1, 100):
        prefix = f"{name}/{nth}"
        for file in data_files(source):
            key = f"{prefix}/{file.relative_to(source)}"
            client.put_object(Bucket=BUCKET, Key=key, Body=file.read_bytes())
        if not kill_at([desilt.binary, "compact", f"{s3.root}/{prefix}", "--in-place"], s3, nth):
            break
        killed.append(prefix)
    assert 10 <= len(killed) < 99
    for prefix in killed:
        desilt("compact", f"{s3.root}/{prefix}", "--in-place", env=s3.env)
        after = download(client, prefix, tmp_path / prefix)
        assert (folder_rows(after), len(data_files(after))) == (before, 2), prefix

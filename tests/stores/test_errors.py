"""Each way of failing to reach a table says which thing is wrong, and shows no credential."""

import base64
import socket

import pytest
from support.proxy import proxy
from support.servers import BUCKET, ISOLATED

WRONG = base64.b64encode(b"a wrong secret").decode()


def failure(desilt, url, env):
    done = desilt.run("compact", url, "--json", env=env, code=1)
    assert url in done.stderr
    assert WRONG not in done.stdout + done.stderr
    return done.stderr


def test_a_missing_bucket(desilt, server):
    url = server.root.replace(BUCKET, "absent") + "/t"
    assert "bucket or container does not exist" in failure(desilt, url, server.env)


def test_a_missing_table(desilt, server, name):
    assert "there is nothing at" in failure(desilt, f"{server.root}/{name}", server.env)


def test_an_unreachable_endpoint(desilt, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        env = server.env_through(f"http://{address}")
        if server.kind == "azure":
            env |= {"AZURE_STORAGE_ACCOUNT_KEY": "", "AZURE_STORAGE_SAS_TOKEN": f"sig={WRONG}"}
        assert f"cannot reach the endpoint {address}" in failure(desilt, f"{server.root}/t", env)


@pytest.mark.parametrize(
    ("kind", "variable"),
    [
        ("s3", "AWS_SECRET_ACCESS_KEY"),
        ("s3", "AWS_ACCESS_KEY_ID"),
        ("azure", "AZURE_STORAGE_ACCOUNT_KEY"),
    ],
)
def test_wrong_credentials(desilt, request, kind, variable):
    server = request.getfixturevalue(kind)
    with proxy(server) as watched:
        message = failure(desilt, f"{server.root}/t", watched.env | {variable: WRONG})
    assert "credentials" in message
    assert variable in message
    assert len(watched.requests) == 1


def test_a_rejected_google_token(desilt, gcs):
    with proxy(gcs, lambda request: 401) as strict:
        options = [f"gcs.endpoint={strict.endpoint}", f"gcs.oauth2.token={WRONG}"]
        flags = [f"--storage-option={option}" for option in options]
        done = desilt.run("compact", f"{gcs.root}/t", *flags, env=ISOLATED, code=1)
    assert "rejects the credentials" in done.stderr
    assert WRONG not in done.stderr
    assert [request.headers["authorization"] for request in strict.requests] == [f"Bearer {WRONG}"]


def test_no_credentials(desilt, s3):
    env = s3.env | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    assert "no usable credentials" in failure(desilt, f"{s3.root}/t", env)

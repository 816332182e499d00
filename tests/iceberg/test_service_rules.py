"""What catalogs and stores ask of a client: sign-in, throttling, credentials and locks."""

import base64
import time
import uuid

import pytest
from support.iceberg import IcebergSubject, sqlite_properties
from support.proxy import proxy
from support.rest_stand_in import refusal, rest_stand_in
from support.servers import BUCKET, ISOLATED, KEY_ID, SECRET

ROWS = [(1, "a", 1), (2, "a", 2)]
KMS_KEY = "arn:aws:kms:us-east-1:123456789012:key/dummy"


def fill(subject, **properties):
    subject.create(ROWS[:1], **properties)
    subject.append(ROWS[1:])
    return subject


def compact(desilt, subject, env, *flags):
    done = desilt.run("compact", subject.name, *flags, env=env)
    assert len(subject.live_files()) == 1
    assert subject.rows() == ROWS
    return done


def key_of(request):
    return request.headers["authorization"].split("Credential=")[1].split("/")[0]


@pytest.fixture
def server(subject):
    with rest_stand_in(subject.catalog) as running:
        yield running


@pytest.fixture
def in_bucket(aws, tmp_path):
    """A table on moto, its REST catalog, and a proxy that sees what desilt sends to AWS."""
    warehouse = {"warehouse": f"{aws.root}/{uuid.uuid4().hex}"}
    properties = sqlite_properties(tmp_path) | warehouse | aws.iceberg_properties
    subject = IcebergSubject(tmp_path, properties)
    with rest_stand_in(subject.catalog) as server, proxy(aws) as watched:
        yield subject, server, watched


def test_headers_go_to_the_token_endpoint_too(desilt, subject, server):
    server.rule = lambda r: None if r.headers.get("polaris-realm") == "prod" else refusal(404)
    env = server.env({"credential": "dummy:dummy", "header.Polaris-Realm": "prod"})
    compact(desilt, fill(subject), env)
    assert server.requests[0].path == "oauth/tokens"


@pytest.mark.parametrize("status", [429, 503])
def test_a_commit_waits_as_long_as_the_catalog_asks(desilt, subject, server, status):
    times = []

    def throttle(request):
        if request.method == "POST":
            times.append(time.monotonic())
            return refusal(status, headers={"Retry-After": "1"}) if len(times) == 1 else None
        return None

    server.rule = throttle
    compact(desilt, fill(subject), server.env())
    first, second = times
    assert second - first >= 1


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"rest.auth.type": "none", "token": "unused"}, ""),
        ({"rest.auth.type": "oauth2", "credential": "dummy:dummy"}, "Bearer dummy-token"),
        (
            {
                "rest.auth.type": "basic",
                "rest.auth.basic.username": "me",
                "rest.auth.basic.password": "dummy",
            },
            "Basic " + base64.b64encode(b"me:dummy").decode(),
        ),
        (
            {
                "rest.auth.type": "sigv4",
                "rest.access-key-id": KEY_ID,
                "rest.secret-access-key": SECRET,
            },
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}",
        ),
    ],
    ids=["none", "oauth2", "basic", "sigv4"],
)
def test_javas_auth_types(desilt, subject, server, properties, expected):
    compact(desilt, fill(subject), server.env(properties))
    sent = [r.headers.get("authorization", "") for r in server.requests if "oauth" not in r.path]
    assert {header.partition("/")[0] for header in sent} == {expected}


def test_a_tables_own_token_is_used_for_its_commits(desilt, subject, server):
    server.with_table = {"config": {"token": "for-the-table"}}
    compact(desilt, fill(subject), server.env({"token": "for-the-catalog"}))
    assert {(r.method, r.headers["authorization"]) for r in server.requests} == {
        ("GET", "Bearer for-the-catalog"),
        ("POST", "Bearer for-the-table"),
    }


def test_a_catalog_cannot_ask_for_the_machines_token(desilt, subject, server):
    server.overrides = {"auth.type": "entra"}
    refused = desilt.run("compact", subject.name, env=server.env(), code=3)
    assert "set auth.type" in refused.stderr

    signing = {"rest.auth.type": "sigv4", "rest.access-key-id": KEY_ID}
    signing["rest.secret-access-key"] = SECRET
    with rest_stand_in(subject.catalog) as other:
        server.overrides = {"uri": other.uri}
        refused = desilt.run("compact", subject.name, env=server.env(signing), code=3)
        assert other.uri in refused.stderr
        assert not other.requests
        compact(desilt, fill(subject), server.env())


def test_each_file_gets_the_credentials_of_its_longest_prefix(desilt, aws, in_bucket):
    subject, server, watched = in_bucket
    aws.client().create_bucket(Bucket="bulk")
    fill(subject, **{"write.data.path": "s3://bulk/t"})
    prefixes = {"s3": "wide", "s3://bulk/t/": "data", subject.load().location(): "metadata"}
    server.with_table["storage-credentials"] = [
        {"prefix": prefix, "config": {"s3.access-key-id": key, "s3.secret-access-key": "dummy"}}
        for prefix, key in prefixes.items()
    ]
    compact(desilt, subject, server.env() | watched.env)
    used = {
        (r.path.split("/")[1], key_of(r)) for r in watched.requests if "list-type" not in r.path
    }
    assert {pair for pair in used if "?" not in pair[0]} == {("bulk", "data"), (BUCKET, "metadata")}


def test_vended_encryption_and_the_users_role_are_used(desilt, in_bucket):
    subject, server, watched = in_bucket
    server.with_table["config"] = {"s3.sse.type": "kms", "s3.sse.key": KMS_KEY}
    role = {"s3.role-arn": "arn:aws:iam::123456789012:role/dummy", "s3.write.storage-class": "X"}
    done = compact(desilt, fill(subject), server.env(role) | watched.env)

    assume, *stored = watched.requests
    assert b"Action=AssumeRole" in assume.body
    assert KEY_ID not in map(key_of, stored)
    writes = [r.headers for r in stored if r.method == "PUT"]
    assert {sent["x-amz-server-side-encryption-aws-kms-key-id"] for sent in writes} == {KMS_KEY}
    assert done.stderr.count("desilt: warning: the store setting s3.write.storage-class") == 1


def test_nothing_is_deleted_where_deletes_are_disabled(desilt, in_bucket):
    subject, server, watched = in_bucket
    env = server.env({"s3.delete-enabled": "false"}) | watched.env
    compact(desilt, fill(subject), env)
    flags = ["--retain", "0s", "--allow-short-retention"]
    done = desilt.run("vacuum", subject.name, *flags, env=env, code=None)
    assert done.returncode
    assert "s3.delete-enabled" in done.stdout + done.stderr
    assert not [r for r in watched.requests if r.method == "DELETE" or "?delete" in r.path]


def test_remote_signing_is_refused_until_it_is_switched_off(desilt, in_bucket):
    subject, server, watched = in_bucket
    server.with_table["config"] = {"s3.remote-signing-enabled": "true"}
    env = server.env() | watched.env
    assert "remote signing" in desilt.run("compact", fill(subject).name, env=env, code=3).stderr
    assert not watched.requests
    compact(desilt, subject, env, "--storage-option", "s3.remote-signing-enabled=false")


def test_a_glue_commit_holds_the_writers_lock(desilt, aws, tmp_path):
    locks, name = aws.client("dynamodb"), f"locks{uuid.uuid4().hex}"
    locks.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "entityId", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "entityId", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    glue = {"type": "glue", "glue.endpoint": aws.endpoint, "warehouse": f"file://{tmp_path}"}
    glue |= {"client.access-key-id": KEY_ID, "client.secret-access-key": SECRET}
    subject = fill(IcebergSubject(tmp_path, glue | {"client.region": "us-east-1"}))
    abandoned = {"entityId": subject.identifier, "ownerId": "spark", "version": "1"}
    item = {key: {"S": value} for key, value in abandoned.items()}
    locks.put_item(TableName=name, Item=item | {"leaseDurationMs": {"N": "500"}})
    seen = {}

    def watch(request):
        operation = request.headers.get("x-amz-target", "").rpartition(".")[2]
        if operation in ("GetItem", "PutItem", "UpdateTable"):
            (lock,) = locks.scan(TableName=name)["Items"]
            seen.setdefault(operation, (time.monotonic(), lock["ownerId"]["S"]))

    with proxy(aws, watch) as watched:
        prefix = "PYICEBERG_CATALOG__LAKE__"
        env = {f"{prefix}{service}__ENDPOINT": watched.endpoint for service in ("GLUE", "DYNAMODB")}
        compact(desilt, subject, ISOLATED | subject.env | env | {f"{prefix}LOCK__TABLE": name})

    assert seen["PutItem"][0] - seen["GetItem"][0] >= 0.5
    assert seen["UpdateTable"][1].startswith("desilt-")
    assert not locks.scan(TableName=name)["Items"]


def test_a_table_is_created_where_the_catalog_cannot_stage_one(desilt, subject, server, tmp_path):
    subject.catalog.update_namespace_properties("db", updates={"location": f"file://{tmp_path}/db"})
    landing = tmp_path / "landing"
    landing.mkdir()
    # The last record lies beyond the sample, and changes the column's type.
    values = [*range(1500), 0.5]
    (landing / "a.json").write_text("".join(f'{{"n": {value}}}\n' for value in values))
    command = ["ingest", landing, subject.name, "--settle", "0s"]

    desilt(*command, "--dry-run", env=server.env())
    assert not subject.catalog.table_exists(subject.identifier)

    desilt(*command, env=server.env())
    assert subject.load().location().startswith(f"file://{tmp_path}/db/")
    assert sorted(subject.load().scan().to_arrow()["n"].to_pylist()) == sorted(values)

"""Every command through each kind of catalog, with PyIceberg as writer and judge."""

import json
from types import SimpleNamespace

import pytest
from support.catalogs import CLIENT, SECRET, hive_metastore, rest_catalog
from support.faults import VACUUM_ALL, fragment
from support.iceberg import IcebergSubject, catalog_env, local, sqlite_properties
from support.proxy import DROP, Reply, chaos, in_turn, proxy
from support.servers import ISOLATED, KEY_ID, free_ports
from support.servers import SECRET as AWS_SECRET

# The header that names a call to Glue.
TARGET = "x-amz-target"


@pytest.fixture(scope="module")
def rest(spark, tmp_path_factory):
    with rest_catalog(spark, tmp_path_factory.mktemp("rest")) as uri:
        yield {
            "uri": uri,
            "credential": f"{CLIENT}:{SECRET}",
            "oauth2-server-uri": f"{uri}/v1/oauth/tokens",
        }


@pytest.fixture(scope="module")
def hive(spark, tmp_path_factory):
    with hive_metastore(spark, tmp_path_factory.mktemp("hive")) as uri:
        yield {"uri": uri, "hive.hive2-compatible": "true"}


@pytest.fixture(scope="module")
def sql(postgresql, tmp_path_factory):
    return {"uri": postgresql, "warehouse": f"file://{tmp_path_factory.mktemp('sql')}"}


@pytest.fixture
def sqlite(tmp_path):
    return sqlite_properties(tmp_path)


@pytest.fixture(scope="module")
def glue(aws, s3):
    """Its tables are on the S3 server."""
    settings = {"type": "glue", "glue.endpoint": aws.endpoint, "warehouse": f"{s3.root}/glue"}
    keys = {"client.access-key-id": KEY_ID, "client.secret-access-key": AWS_SECRET}
    return settings | keys | {"client.region": "us-east-1"} | s3.iceberg_properties


@pytest.fixture(params=["rest", "glue", "sql", "hive"])
def served(request, tmp_path):
    subject = IcebergSubject(tmp_path, request.getfixturevalue(request.param))
    subject.env |= ISOLATED
    return subject


def through(subject, key, rule):
    """Puts a proxy in front of the server that a catalog property names."""
    server = SimpleNamespace(
        endpoint=subject.properties[key],
        env_through=lambda endpoint: ISOLATED | catalog_env(subject.properties | {key: endpoint}),
    )
    return proxy(server, rule)


def test_health_why_compact_and_vacuum(desilt, served):
    expected = fragment(served)
    table = served.load()
    old = [table.io.new_input(task.file.file_path) for task in table.scan().plan_files()]
    for root in ("lake", "lake.db", served.name):
        found = {t["table"]: t for t in desilt("health", root, env=served.env)["tables"]}
        assert (found[served.name]["format"], found[served.name]["files"]) == ("iceberg", len(old))
    assert "causes" in desilt("why", served.name, env=served.env)

    assert desilt("compact", served.name, env=served.env)["files_added"] == 2
    served.append([(99, "a", 99)])
    desilt("vacuum", served.name, *VACUUM_ALL, env=served.env)

    assert served.rows() == [*expected, (99, "a", 99)] and len(served.load().snapshots()) == 1
    assert not any(file.exists() for file in old)
    missing = desilt.run("compact", "lake.db.absent", code=1, env=served.env)
    assert "no table db.absent" in missing.stderr


def test_ingest_creates_evolves_and_remembers_after_expiry(desilt, served, tmp_path):
    landing = tmp_path / "landing"
    landing.mkdir()
    first = [{"id": n, "at": f"2024-01-0{1 + n % 2}T10:00:00Z", "tags": ["x"]} for n in range(6)]
    (landing / "1.json").write_text("\n".join(map(json.dumps, first)))
    ingest = ["ingest", landing, served.name, "--merge-schema"]
    ingest += ["--partition-by", "day(at),bucket(2, id)"]

    assert desilt(*ingest, env=served.env)["rows"] == 6
    (landing / "2.json").write_text(json.dumps(first[0] | {"id": 6, "more": {"n": 1.5}}))
    assert desilt(*ingest, env=served.env)["rows"] == 1
    desilt("compact", served.name, "--full", env=served.env)
    desilt("vacuum", served.name, *VACUUM_ALL, env=served.env)
    assert desilt(*ingest, env=served.env)["rows"] == 0

    table = served.load()
    assert [str(field.transform) for field in table.spec().fields] == ["day", "bucket[2]"]
    for n in range(7):
        (row,) = (
            table.scan(f"id = {n} and at >= '2024-01-0{1 + n % 2}T00:00:00+00:00'")
            .to_arrow()
            .to_pylist()
        )
        assert (row["tags"], row["more"]) == (["x"], {"n": 1.5} if n == 6 else None)
    refusal = desilt.run("ingest", landing, "lake.absent.t", code=3, env=served.env)
    assert "namespace absent" in refusal.stderr


@pytest.mark.parametrize(
    ("kind", "key", "winners_warehouse"),
    [
        ("rest", "uri", "shared"),
        ("glue", "glue.endpoint", "shared"),
        ("sql", "s3.endpoint", "shared"),
        ("sqlite", "s3.endpoint", "shared"),
        ("sqlite", "s3.endpoint", "its-own"),
    ],
)
def test_an_ingest_that_loses_the_creation_loads_into_the_winners_table(
    desilt, request, s3, tmp_path, kind, key, winners_warehouse
):
    properties = request.getfixturevalue(kind) | s3.iceberg_properties
    subject = IcebergSubject(tmp_path, properties | {"warehouse": f"{s3.root}/shared"})
    env = ISOLATED | catalog_env(properties | {"warehouse": f"{s3.root}/{winners_warehouse}"})
    for n, name in enumerate(["winner", "loser"]):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.json").write_text(json.dumps({"id": n}))
    rivals = []

    def lets_a_rival_in(sent):
        # Each is the last request before the catalog decides, so no earlier look finds the rival.
        creates = b"assert-create" in sent.body or "CreateTable" in sent.headers.get(TARGET, "")
        writes_metadata = sent.method == "PUT" and ".metadata.json" in sent.path
        if (creates or writes_metadata) and not rivals:
            rival = desilt.run("ingest", tmp_path / "winner", subject.name, code=None, env=env)
            rivals.append(rival)

    with through(subject, key, lets_a_rival_in) as delayed:
        assert desilt("ingest", tmp_path / "loser", subject.name, env=delayed.env)["rows"] == 1

    assert [rival.returncode for rival in rivals] == [0], rivals
    assert sorted(subject.load().scan().to_arrow()["id"].to_pylist()) == [0, 1]


def updates_glue(sent):
    return "UpdateTable" in sent.headers.get(TARGET, "")


def glue_error(code):
    return Reply(400, json.dumps({"__type": code}).encode())


def test_a_commit_to_glue_does_not_overwrite_one_that_came_just_before(desilt, glue, tmp_path):
    subject = IcebergSubject(tmp_path, glue)
    expected = fragment(subject)
    database, name = subject.identifier.split(".")
    updates = []

    def checks_the_version(sent):
        """Glue turns down an update that names an old VersionId, but moto ignores it."""
        if not updates_glue(sent):
            return None
        updates.append(sent)
        if len(updates) == 1:
            subject.append([(99, "a", 99)])
        current = subject.catalog.glue.get_table(DatabaseName=database, Name=name)["Table"]
        if json.loads(sent.body).get("VersionId") in (None, current["VersionId"]):
            return None
        return glue_error("ConcurrentModificationException")

    with through(subject, "glue.endpoint", checks_the_version) as strict:
        assert desilt("compact", subject.name, env=strict.env)["files_added"] == 2

    assert subject.rows() == [*expected, (99, "a", 99)]
    assert len(updates) == 2


def test_a_commit_to_glue_may_land_after_a_later_try_was_denied(desilt, glue, tmp_path):
    subject = IcebergSubject(tmp_path, glue)
    expected = fragment(subject)
    times_out_then_denies = in_turn(updates_glue, 504, glue_error("AccessDeniedException"))

    with through(subject, "glue.endpoint", times_out_then_denies) as faulty:
        failed = desilt.run("compact", subject.name, code=1, env=faulty.env)
    late = next(filter(updates_glue, faulty.requests))
    subject.catalog.glue.update_table(**json.loads(late.body))

    assert subject.rows() == expected and len(subject.live_files()) == 2
    assert "may or may not have landed" in failed.stderr


def test_a_throttled_commit_to_glue_is_resent_as_it_is(desilt, glue, tmp_path):
    subject = IcebergSubject(tmp_path, glue)
    expected = fragment(subject)
    throttles = in_turn(updates_glue, glue_error("ThrottlingException"))

    with through(subject, "glue.endpoint", throttles) as busy:
        assert desilt("compact", subject.name, env=busy.env)["files_added"] == 2

    first, second = filter(updates_glue, busy.requests)
    assert first.body == second.body
    assert subject.rows() == expected


@pytest.mark.parametrize("fates", [[DROP], [500, DROP], [503], [409]])
@pytest.mark.parametrize(("kind", "key"), [("rest", "uri"), ("glue", "glue.endpoint")])
def test_a_commit_whose_reply_is_lost_lands_once(desilt, request, tmp_path, kind, key, fates):
    subject = IcebergSubject(tmp_path, request.getfixturevalue(kind))
    subject.create([(1, "a", 1)])
    subject.append([(2, "a", 2)])

    def commits(sent):
        return b"add-snapshot" in sent.body or updates_glue(sent)

    with through(subject, key, in_turn(commits, *fates)) as faulty:
        assert desilt("compact", subject.name, env=faulty.env)["files_added"] == 1

    assert len(subject.load().snapshots()) == 3 and len(subject.rows()) == 2


def test_nothing_is_deleted_while_the_outcome_is_unknown(desilt, rest, tmp_path):
    subject = IcebergSubject(tmp_path, rest)
    expected = fragment(subject)
    sent = []

    def dies_after_the_commit(request):
        if sent:
            return 403
        if b"add-snapshot" in request.body:
            sent.append(request)
            return DROP
        return None

    with through(subject, "uri", dies_after_the_commit) as faulty:
        failed = desilt.run("compact", subject.name, code=1, env=faulty.env)

    assert "may or may not have landed" in failed.stderr
    assert subject.rows() == expected and len(subject.live_files()) == 2


def test_an_unreliable_s3_server_loses_no_row(desilt, s3, tmp_path):
    properties = sqlite_properties(tmp_path) | s3.iceberg_properties
    subject = IcebergSubject(tmp_path, properties | {"warehouse": "s3a://lake/unreliable"})
    expected = fragment(subject)

    with through(subject, "s3.endpoint", chaos(seed=1, share=0.1)) as faulty:
        assert desilt("compact", subject.name, env=faulty.env)["requests"]
        assert desilt("vacuum", subject.name, *VACUUM_ALL, env=faulty.env)["files_deleted"]

    stored = s3.client().list_objects_v2(Bucket="lake", Prefix="unreliable/")["Contents"]
    assert sum(entry["Key"].endswith(".parquet") for entry in stored) == 2
    assert subject.rows() == expected


def test_wrong_credentials_and_unreachable_catalogs_say_which(desilt, rest, sql, tmp_path):
    (port,) = free_ports(1)
    wrong = "wrong-secret-77aa"
    closed = f"127.0.0.1:{port}"
    keys = {
        "client.access-key-id": KEY_ID,
        "client.secret-access-key": wrong,
        "glue.region": "us-east-1",
    }
    for words, properties in [
        ("token server answered 401", rest | {"credential": f"{CLIENT}:{wrong}"}),
        ("credential or token", {"uri": rest["uri"], "token": wrong}),
        ("password authentication failed", {"uri": sql["uri"].replace(SECRET, wrong)}),
        ("percent-encode", {"uri": f"postgresql://me:{wrong}%@{closed}/db"}),
        ("cannot reach the catalog", {"uri": f"http://me:{wrong}@{closed}"}),
        ("cannot reach the Hive metastore", {"uri": f"thrift://{closed}"}),
        ("cannot reach Glue", {"type": "glue", "glue.endpoint": f"http://{closed}"} | keys),
        ("connection refused", {"uri": f"mysql+pymysql://me:{wrong}@{closed}/db"}),
        ("absent.db", {"uri": f"sqlite:///{tmp_path}/absent.db"}),
        ("not supported", {"type": "dynamodb"}),
    ]:
        env = ISOLATED | catalog_env(properties) | {"AWS_MAX_ATTEMPTS": "1"}
        done = desilt.run("compact", "lake.db.t", code=None, env=env)
        assert done.returncode and words in done.stderr and wrong not in done.stderr + done.stdout
    assert not (tmp_path / "absent.db").exists()


def test_a_catalogs_table_can_be_read_but_not_changed_by_path(desilt, subject, tmp_path):
    fragment(subject)
    table = subject.load()
    files = len(subject.live_files())
    for path in (local(table.location()), table.metadata_location, subject.root):
        assert desilt("health", path)["tables"][0]["files"] == files
    for path in (table.location(), table.metadata_location):
        refusal = desilt.run("compact", path, "--folder-commits", code=3)
        assert "catalog.namespace.table" in refusal.stderr
    (tmp_path / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"lake": subject.properties}}))
    assert (
        desilt("compact", subject.name, env={"PYICEBERG_HOME": str(tmp_path)})["files_added"] == 2
    )

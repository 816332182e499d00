"""Tables of every format by their names in Glue, registered as each engine does it."""

import html
import json
import shutil
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from support.faults import VACUUM_ALL
from support.folders import data_files, folder_rows, write_folder
from support.iceberg import catalog_env
from support.lakes import files_in, pass_time, shallow_clone
from support.proxy import proxy
from support.remote import Claims, RemoteDelta
from support.servers import BUCKET, ISOLATED, KEY_ID

PARQUET = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"
IDS = list(range(4))


class Database:
    """A database in Glue whose tables lie below root."""

    def __init__(self, aws, root):
        self.root = root
        self.aws = aws
        self.glue = aws.client("glue")
        self.name = f"db{uuid.uuid4().hex[:8]}"
        self.glue.create_database(DatabaseInput={"Name": self.name})
        self.env = self.env_through(aws.endpoint)
        self.endpoint = aws.endpoint

    def env_through(self, endpoint):
        properties = {"type": "glue", "glue.endpoint": endpoint}
        return ISOLATED | self.aws.credentials | catalog_env(properties)

    def register(self, name, storage, **fields):
        table = {"Name": name, "TableType": "EXTERNAL_TABLE", "StorageDescriptor": storage}
        self.glue.create_table(DatabaseName=self.name, TableInput=table | fields)
        return f"{self.name}.{name}"

    def delta(self, name):
        for n in IDS:
            write_deltalake(self.root / name, pa.table({"id": [n]}), mode="append")
        storage = {"Location": str(self.root / name)}
        return self.register(name, storage, Parameters={"table_type": "DELTA"})

    def parquet(self, name, partitions=None, storage=None, **fields):
        """`partitions` gives each day's folder."""
        storage = {"Location": f"file:{self.root / name}", "InputFormat": PARQUET} | (storage or {})
        if partitions:
            fields["PartitionKeys"] = [{"Name": "day", "Type": "date"}]
        table = self.register(name, storage, **fields)
        for day, folder in (partitions or {}).items():
            own = storage | {"Location": folder if "://" in str(folder) else f"file:{folder}"}
            partition = {"Values": [day], "StorageDescriptor": own}
            self.glue.create_partition(
                DatabaseName=self.name, TableName=name, PartitionInput=partition
            )
        return table


@pytest.fixture
def db(aws, tmp_path):
    database = Database(aws, tmp_path)
    yield database
    database.glue.delete_database(Name=database.name)


def ids(root):
    return sorted(DeltaTable(root).to_pyarrow_table()["id"].to_pylist())


def test_every_command_takes_a_delta_tables_name(desilt, db, tmp_path):
    name = db.delta("sales")
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/1.json").write_text('{"id": 9}')

    assert "causes" in desilt("why", name, env=db.env)
    assert desilt("analyze", name, env=db.env)["table"] == f"lake.{name}"
    assert desilt("compact", name, env=db.env)["files_removed"] == len(IDS)
    desilt("undo", f"lake.{name}", env=db.env)
    assert desilt("ingest", tmp_path / "landing", name, env=db.env)["rows"] == 1
    desilt("plan", name, tmp_path / "plan", env=db.env)
    desilt("task", tmp_path / "plan", "--results", tmp_path / "results", env=db.env)
    desilt("commit", tmp_path / "plan", tmp_path / "results", env=db.env)
    assert desilt("vacuum", name, *VACUUM_ALL, env=db.env)["files_deleted"] > len(IDS)

    assert ids(tmp_path / "sales") == [*IDS, 9]
    assert len(DeltaTable(tmp_path / "sales").file_uris()) == 1


def test_a_scan_finds_each_engines_tables_and_says_what_it_skipped(desilt, db, tmp_path):
    db.delta("athena")
    location = str(tmp_path / "athena")
    by_path = {"SerdeInfo": {"Parameters": {"path": location}}}
    provider = "spark.sql.sources.provider"
    placeholder = {"Location": f"{tmp_path}/spark-__PLACEHOLDER__"}
    db.register("spark", by_path | placeholder, Parameters={provider: "delta"})
    db.register("trino", by_path, Parameters={provider: "DELTA", "location": location})
    write_folder(tmp_path / "plain")
    db.parquet("plain")
    db.parquet("empty")
    db.register("view", {}, TableType="VIRTUAL_VIEW")
    hoodie = "org.apache.hudi.hadoop.HoodieParquetInputFormat"
    db.register("hudi", {"Location": location, "InputFormat": hoodie})
    symlinks = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"
    db.register("manifest", {"Location": location, "InputFormat": symlinks})

    result = desilt("health", tmp_path, "lake", "--html", tmp_path / "page.html", env=db.env)

    found = {t["table"].removeprefix(f"lake.{db.name}."): t["format"] for t in result["tables"]}
    assert found == {"athena": "delta", "spark": "delta", "trino": "delta", "plain": "parquet"}
    reasons = {s["table"].rpartition(".")[2]: s["reason"] for s in result["skipped"]}
    words = {"empty": "no files", "hudi": hoodie, "manifest": "manifest", "view": "view"}
    assert reasons.keys() == words.keys()
    assert all(word in reasons[name] for name, word in words.items())
    page = html.unescape((tmp_path / "page.html").read_text())
    assert all(s["table"] in page and s["reason"] in page for s in result["skipped"])
    assert f"Skipped lake.{db.name}.view" in desilt.run("health", "lake", env=db.env).stdout
    assert "it is a view" in desilt.run("compact", f"{db.name}.view", code=3, env=db.env).stderr


def test_a_plain_table_is_its_registered_partitions(desilt, db, tmp_path):
    root = write_folder(tmp_path / "events", ["day=2026-01-01", "moved/second", "day=dropped"])
    far = write_folder(tmp_path / "far", ["third"]) / "third"
    days = {"2026-01-01": root / "day=2026-01-01", "2026-01-02": root / "moved/second"}
    name = db.parquet("events", days | {"2026-01-03": far})
    untouched = data_files(root / "day=dropped")
    changing = [root / "moved", far]
    rows = [folder_rows(folder) for folder in changing]

    (health,) = desilt("health", name, "--partitions", env=db.env)["tables"]
    assert (health["files"], health["partition_count"]) == (9, 3)
    refusal = desilt.run("compact", name, "--out", tmp_path / "copy", code=3, env=db.env)
    assert "only its catalog knows" in refusal.stderr
    result = desilt("compact", name, "--in-place", "--where", "day >= '2026-01-02'", env=db.env)

    assert (result["files_removed"], result["files_added"]) == (6, 2)
    assert [len(data_files(folder)) for folder in changing] == [1, 1]
    assert [folder_rows(folder) for folder in changing] == rows
    assert data_files(root / "day=dropped") == untouched
    assert desilt("undo", name, env=db.env)["files_restored"] == 6
    assert [len(data_files(folder)) for folder in changing] == [3, 3]
    assert [folder_rows(folder) for folder in changing] == rows


def test_a_partition_in_another_tables_folder_is_measured_and_left(desilt, db, tmp_path):
    db.delta("sales")
    hive = write_folder(tmp_path / "hive", ["."])
    for n, file in enumerate(data_files(hive)):
        file.rename(hive / f"00000{n}_0")
    own = write_folder(tmp_path / "own", [".", "other"])
    days = {"2026-01-01": tmp_path / "sales", "2026-01-02": hive, "2026-01-03": own}
    name = db.parquet("events", days)
    others = [tmp_path / "sales", hive, own / "other"]
    before = [files_in(folder) for folder in others]

    assert desilt("health", name, env=db.env)["tables"][0]["files"] == len(IDS) + 9
    result = desilt("compact", name, "--in-place", env=db.env)

    assert (result["files_removed"], result["files_added"]) == (3, 1)
    assert [files_in(folder) for folder in others] == before
    assert all(str(folder) in str(result["notes"]) for folder in others)
    assert desilt("vacuum", name, *VACUUM_ALL, env=db.env)["files_deleted"] == 4  # And a record.


def test_vacuum_spares_the_undo_of_a_table_below_a_partition(desilt, db, tmp_path):
    far = write_folder(tmp_path / "far", [".", "other"])
    name = db.parquet("events", {"2026-01-01": far})
    desilt("compact", far / "other", "--in-place")

    assert desilt("vacuum", name, *VACUUM_ALL, env=db.env)["files_deleted"] == 0
    assert desilt("undo", far / "other")["files_restored"] == 3


def test_tasks_that_find_a_table_by_its_folder_obey_the_catalogs_settings(desilt, aws, tmp_path):
    table = RemoteDelta(aws, uuid.uuid4().hex)
    plan = tmp_path / "plan"
    desilt("plan", table.url, plan, "--s3-commits", "exclusive", env=aws.env)
    header, tasks = plan.read_text().split("\n", 1)
    in_session = json.loads(header) | {"table": "lake.db.sales", "folder": table.url}
    plan.write_text(f"{json.dumps(in_session)}\n{tasks}")

    with proxy(aws) as seen:
        desilt("task", plan, env=seen.env | catalog_env({"s3.sse.type": "s3"}))

    written = [request.headers for request in seen.requests if request.method == "PUT"]
    assert {headers.get("x-amz-server-side-encryption") for headers in written} == {"AES256"}


def test_auto_compacts_a_partition_in_another_store(desilt, db, aws, tmp_path):
    root = write_folder(tmp_path / "events", ["day=2026-01-01"], files=12)
    far = f"{db.name}/far"
    for file in data_files(root):
        aws.client().upload_file(str(file), BUCKET, f"{far}/{file.name}")
    days = {"2026-01-01": root / "day=2026-01-01", "2026-01-02": f"{aws.root}/{far}"}
    name = db.parquet("events", days)
    rows = pq.read_table(root).drop_columns("day").sort_by("id")
    env = db.env | aws.env

    assert desilt("health", name, env=env)["tables"][0]["files"] == 24
    now = ["--once", "--settle-after", "0s", "--in-place", f"lake.{name}"]
    assert desilt("auto", name, *now, env=env)["files_removed"] == 24

    (merged,) = aws.client().list_objects_v2(Bucket=BUCKET, Prefix=f"{far}/part")["Contents"]
    aws.client().download_file(BUCKET, merged["Key"], str(tmp_path / "merged"))
    assert pq.read_table(tmp_path / "merged").sort_by("id") == rows


def test_commits_through_dynamodb_obey_the_catalogs_settings(desilt, db, aws):
    table = RemoteDelta(aws, db.name)
    before = table.rows()
    name = db.register("sales", {"Location": table.url}, Parameters={"table_type": "DELTA"})
    claims = Claims(aws, table)
    settings = {
        "s3.role-arn": "arn:aws:iam::123456789012:role/dummy",
        "s3.sse.type": "s3",
        "s3.region": "eu-west-1",
        "dynamodb.region": "us-east-1",
    }

    with proxy(aws) as seen:
        env = db.env | catalog_env(settings) | {"AWS_ENDPOINT_URL": seen.endpoint}
        desilt("compact", name, *claims.flags, env=env)

    signatures = [request.headers["authorization"] for request in seen.requests]
    to_dynamo = [signature for signature in signatures if "/us-east-1/dynamodb/" in signature]
    assert to_dynamo and not any(KEY_ID in signature for signature in to_dynamo)
    in_log = [r for r in seen.requests if r.method == "PUT" and "_delta_log" in r.path]
    assert {r.headers["x-amz-server-side-encryption"] for r in in_log} == {"AES256"}
    assert table.rows() == before


def test_a_copy_holds_only_registered_partitions(desilt, db, tmp_path):
    root = write_folder(tmp_path / "events")
    name = db.parquet("events", {"2026-01-01": root / "day=2026-01-01"})

    desilt("compact", name, "--out", tmp_path / "copy", env=db.env)

    shutil.rmtree(root / "day=2026-01-02")
    assert folder_rows(tmp_path / "copy") == folder_rows(root)


@pytest.mark.parametrize(
    ("facts", "refusal"),
    [
        ({}, None),
        ({"storage": {"NumberOfBuckets": 3, "BucketColumns": ["id"]}}, "it is bucketed"),
        ({"Parameters": {"transactional": "TRUE"}}, "it is transactional"),
    ],
)
def test_the_catalog_decides_whether_hives_files_may_merge(desilt, db, tmp_path, facts, refusal):
    root = write_folder(tmp_path / "events", ["."])
    for n, file in enumerate(data_files(root)):
        file.rename(root / f"00000{n}_0")
    name = db.parquet("events", **facts)
    before = files_in(root)

    assert desilt("health", name, env=db.env)["tables"][0]["files"] == 3
    if refusal is None:
        assert desilt("compact", name, "--in-place", env=db.env)["files_removed"] == 3
    else:
        assert refusal in desilt.run("compact", name, "--in-place", code=3, env=db.env).stderr
        assert files_in(root) == before


def test_two_part_names_need_one_default_catalog(desilt, db):
    name = db.delta("sales")
    two = db.env | {"PYICEBERG_CATALOG__OTHER__URI": "sqlite:///absent.db"}

    assert "lake, other" in desilt.run("health", name, code=2, env=two).stderr
    chosen = two | {"PYICEBERG_DEFAULT_CATALOG": "lake"}
    assert desilt("health", name, env=chosen)["tables"][0]["table"] == f"lake.{name}"


def test_auto_obeys_patterns_by_name_and_by_folder(desilt, db, tmp_path):
    for name in ("kept", "by_name", "by_folder"):
        db.delta(name)
    db.register("view", {}, TableType="VIRTUAL_VIEW")
    excluded = ["--exclude", f"{db.name}.by_name", "--exclude", tmp_path / "by_folder"]

    result = desilt("auto", tmp_path, "lake", "--once", *excluded, env=db.env)

    watched = [
        d for d in result["decisions"] if (d["action"], d["outcome"]) == ("watch", "skipped")
    ]
    assert [d["table"].rpartition(".")[2] for d in watched] == ["by_folder", "by_name", "view"]
    assert result["tables"] == 4


def test_auto_deletes_nothing_that_an_unseen_table_may_need(desilt, db, aws, tmp_path):
    name = db.delta("source")
    shallow_clone(tmp_path / "source", tmp_path / "clone")
    hidden = Database(aws, tmp_path)
    hidden.register("clone", {"Location": f"{tmp_path}/clone"}, Parameters={"table_type": "delta"})
    desilt("compact", name, env=db.env)
    pass_time(tmp_path)
    before = files_in(tmp_path)
    auto = ["auto", "lake", "--once", "--skip", "compact"]

    with proxy(db, lambda request: 403 if hidden.name.encode() in request.body else None) as denied:
        health = desilt("health", "lake", code=5, env=denied.env)
        blind = desilt(*auto, code=None, env=denied.env)
    assert files_in(tmp_path) >= before
    seeing = desilt(*auto, env=db.env)
    hidden.glue.delete_database(Name=hidden.name)

    assert [t["table"] for t in health["tables"]] == [f"lake.{name}"]
    assert [f["table"] for f in health["failures"]] == [f"lake.{hidden.name}"]
    (vacuum,) = [d for d in blind["decisions"] if d["action"] == "vacuum"]
    assert f"lake.{hidden.name} cannot be read" in vacuum["reason"]
    assert seeing["files_deleted"] == len(IDS) - 1  # The clone has the first file.
    assert ids(tmp_path / "source") == IDS
    assert desilt(*auto, env=db.env)["files_deleted"] == 1

"""Tables by their three-part names in Unity Catalog's open-source server."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.faults import VACUUM_ALL
from support.folders import data_files, folder_rows, write_folder
from support.proxy import proxy
from support.servers import BUCKET, KEY_ID
from support.unity import LENT_KEY, LENT_TOKEN, unity_catalog

IDS = list(range(4))


@pytest.fixture(scope="module")
def unity(java):
    with unity_catalog() as server:
        for schema in ("silver", "gold", "remote", "managed"):
            server.post("schemas", catalog_name="main", name=schema)
        yield server


def fragment(location, **options):
    for n in IDS:
        write_deltalake(location, pa.table({"id": [n]}), mode="append", **options)
    return location


def ids(location, **options):
    return sorted(DeltaTable(location, **options).to_pyarrow_table()["id"].to_pylist())


def test_external_tables_are_listed_and_compacted(desilt, unity, tmp_path):
    unity.register("silver", "sales", fragment(tmp_path / "sales"))
    unity.register("silver", "plain", write_folder(tmp_path / "plain"), "PARQUET")
    unity.register("silver", "text", tmp_path / "text", "CSV")

    health = desilt("health", "main.silver", env=unity.env)
    compacted = desilt("sql", "OPTIMIZE main.silver.sales", env=unity.env)

    found = {t["table"]: t["format"] for t in health["tables"]}
    assert found == {"main.silver.sales": "delta", "main.silver.plain": "parquet"}
    assert [s["table"] for s in health["skipped"]] == ["main.silver.text"]
    assert compacted["files_removed"] == len(IDS) and ids(tmp_path / "sales") == IDS
    assert desilt("vacuum", "silver.sales", *VACUUM_ALL, env=unity.env)["files_deleted"] == len(IDS)
    assert "no table" in desilt.run("compact", "main.silver.absent", code=1, env=unity.env).stderr
    assert "main.silver.sales" in str(desilt("health", "main", env=unity.env)["tables"])


def test_a_managed_table_is_measured_and_never_changed(desilt, unity, tmp_path):
    staged = unity.post("staging-tables", catalog_name="main", schema_name="managed", name="t")
    location = staged["staging_location"]
    fragment(location)
    unity.register("managed", "t", location, table_type="MANAGED", table_id=staged["id"])
    name = "main.managed.t"
    before = DeltaTable(location).version()
    (tmp_path / "1.json").write_text('{"id": 9}')

    assert desilt("health", name, env=unity.env)["tables"][0]["files"] == len(IDS)
    assert "causes" in desilt("why", name, env=unity.env)
    for command in (
        ["compact", name],
        ["vacuum", name, *VACUUM_ALL],
        ["ingest", tmp_path, name],
        ["sql", f"ALTER TABLE {name} SET TBLPROPERTIES (desilt.auto = false)"],
    ):
        assert "managed by Unity Catalog" in desilt.run(*command, code=3, env=unity.env).stderr
    assert DeltaTable(location).version() == before


def test_files_are_reached_with_the_credentials_that_it_lends(desilt, unity, aws):
    options = {"storage_options": aws.storage_options}
    location = fragment(f"{aws.root}/unity/sales", **options)
    unity.register("remote", "sales", location)
    compact = ["compact", "main.remote.sales", "--s3-commits", "conditional"]

    def only_reading(request):
        return 403 if b"READ_WRITE" in request.body else None

    with proxy(aws) as store, proxy(unity, only_reading) as strict:
        endpoint = {"AWS_ENDPOINT_URL": store.endpoint}
        health = desilt("health", "main.remote.sales", env=strict.env | endpoint)
        refusal = desilt.run(*compact, code=3, env=strict.env | endpoint)
        compacted = desilt(*compact, env=unity.env | endpoint)

    assert health["tables"][0]["files"] == len(IDS)
    assert "only for reading" in refusal.stderr
    assert compacted["files_removed"] == len(IDS) and ids(location, **options) == IDS
    assert {request.headers["x-amz-security-token"] for request in store.requests} == {LENT_TOKEN}
    assert all(LENT_KEY in request.headers["authorization"] for request in store.requests)


def test_a_copy_is_read_with_lent_credentials_and_written_with_ones_own(
    desilt, unity, aws, tmp_path
):
    source = write_folder(tmp_path / "source")
    for file in data_files(source):
        aws.client().upload_file(str(file), BUCKET, f"unity/plain/{file.relative_to(source)}")
    unity.register("remote", "plain", f"{aws.root}/unity/plain", "PARQUET")
    copy = ["compact", "main.remote.plain", "--out"]

    with proxy(aws) as store:
        desilt(*copy, tmp_path / "copy", env=unity.env | {"AWS_ENDPOINT_URL": store.endpoint})
        store.requests.clear()
        desilt(*copy, f"{aws.root}/unity/copy", env=unity.env | store.env)

    def keys_used(folder):
        signatures = [r.headers["authorization"] for r in store.requests if folder in r.path]
        return {key for key in (LENT_KEY, KEY_ID) if any(key in text for text in signatures)}

    assert folder_rows(tmp_path / "copy") == folder_rows(source)
    assert (keys_used("unity/plain"), keys_used("unity/copy")) == ({LENT_KEY}, {KEY_ID})


def test_sparks_tables_keep_their_rows(desilt, unity, spark, tmp_path):
    """Spark writes and reads at the catalog's locations, as Unity's connector would have it do."""
    rows = spark.sql(
        "SELECT id, date_sub(current_date(), int(id % 2) * 30) sale_date FROM range(6)"
    )
    sources = {"sales": "delta", "clicks": "parquet"}
    for name, source in sources.items():
        writer = rows.coalesce(1).write.option("maxRecordsPerFile", 1).partitionBy("sale_date")
        writer.save(str(tmp_path / name), source)
        unity.register("gold", name, tmp_path / name, source.upper())
    recent = "sale_date >= date_sub(current_date(), 3)"

    health = desilt("health", "main.gold", env=unity.env)
    results = [
        desilt("sql", f"OPTIMIZE gold.sales WHERE {recent}", env=unity.env),
        desilt("compact", "gold.clicks", "--in-place", "--where", recent, env=unity.env),
    ]

    assert {t["table"].removeprefix("main.gold."): t["format"] for t in health["tables"]} == sources
    assert [(r["files_removed"], r["files_added"]) for r in results] == [(3, 1)] * 2
    for name, source in sources.items():
        after = spark.read.load(str(tmp_path / name), source)
        assert sorted(after.collect()) == sorted(rows.collect())

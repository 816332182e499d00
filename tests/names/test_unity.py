"""Tables by their three-part names in Unity Catalog's open-source server."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.faults import VACUUM_ALL
from support.folders import write_folder
from support.proxy import proxy
from support.unity import LENT_KEY, LENT_TOKEN, unity_catalog

IDS = list(range(4))


@pytest.fixture(scope="module")
def unity(java):
    with unity_catalog() as server:
        for schema in ("silver", "remote", "managed"):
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

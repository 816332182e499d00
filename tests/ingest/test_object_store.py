import uuid

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from support.servers import BUCKET, s3  # noqa: F401


def test_source_table_and_rejects_on_s3(desilt, s3):  # noqa: F811
    name, client = uuid.uuid4().hex, s3.client()
    root, env = f"{s3.root}/{name}", s3.env | {"DESILT_S3_COMMITS": "conditional"}

    def ingest(source, records):
        for n, record in records.items():
            client.put_object(Bucket=BUCKET, Key=f"{name}/in/{n}.json", Body=record.encode())
        return desilt("ingest", source, f"{root}/t", "--rejects", f"{root}/bad", env=env)

    assert ingest(f"{root}/in", {n: f'{{"id":{n}}}' for n in range(4)})["files_read"] == 4
    # An object is whole once it is listed, so one that is cut short is bad at once.
    second = ingest(f"{root}/in/".replace("s3:", "s3a:"), {4: '{"id":4}', 5: '{"id":'})
    assert (second["files_read"], second["rejected"]) == (2, 1)
    assert ingest(f"{root}/in/3.json", {})["files_read"] == 0
    table = DeltaTable(f"{root}/t", storage_options=s3.storage_options)
    found = pa.table(QueryBuilder().register("t", table).execute("select id from t").read_all())
    assert sorted(found["id"].to_pylist()) == list(range(5))

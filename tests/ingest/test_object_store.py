import time
import uuid

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder
from support.landing import lines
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


class Bucket:
    """A landing prefix and a table on S3."""

    def __init__(self, desilt, server):
        self.desilt = desilt
        self.server = server
        self.client = server.client()
        self.name = uuid.uuid4().hex
        self.source = f"{server.root}/{self.name}/in"
        self.table = f"{server.root}/{self.name}/t"

    def place(self, name):
        return {"Bucket": BUCKET, "Key": f"{self.name}/in/{name}"}

    def put(self, name, text):
        self.client.put_object(**self.place(name), Body=text.encode())

    def copy(self, old, new):
        self.client.copy_object(**self.place(new), CopySource=self.place(old))

    def move(self, old, new):
        self.copy(old, new)
        self.client.delete_object(**self.place(old))

    def ingest(self):
        return self.desilt("ingest", self.source, self.table, env=self.server.env)

    def ids(self):
        table = DeltaTable(self.table, storage_options=self.server.storage_options)
        query = (
            QueryBuilder().register("t", table).execute("select id, count(*) n from t group by id")
        )
        return {row["id"]: row["n"] for row in pa.table(query.read_all()).to_pylist()}


@pytest.fixture
def bucket(desilt, s3):  # noqa: F811
    return Bucket(desilt, s3)


def test_a_move_within_a_bucket_is_told_from_another_delivery_of_equal_bytes(bucket):
    # Each is an old name, a new name, the size of the file, and how often its row must be loaded.
    moves = [
        ("a.json", "done/a.json", 0, 1),
        ("new/b-17.json", "archive/2024/b-17.json", 0, 1),
        ("c.json", "c.json.done", 0, 1),
        ("d.json", "processed_d.json", 0, 1),
        ("incoming/us/f.json", "us/f.json", 0, 1),
        ("staging/g.json", "final/g.json", 0, 1),
        ("us/h.json", "us/Processed/h.json", 0, 1),
        ("i.ndjson", "i.json", 0, 1),
        ("upload.json", "orders.json", 5000, 2),
        ("jan.json", "feb.json", 5000, 2),
        ("us/j.json", "eu/j.json", 0, 2),
        ("archive/us/k.json", "archive/eu/k.json", 0, 2),
        ("incoming/mon/l.json", "incoming/tue/l.json", 0, 2),
        ("m.json", "m.eu.json", 0, 2),
        ("beat-1.json", "beat-2.json", 5000, 2),
        ("2024/01/daily.json", "2024/02/daily.json", 0, 2),
        ("alice.json", "bob.json", 0, 2),
        ("e.json", "e-2.json", 0, 2),
    ]
    for n, (old, _, size, _) in enumerate(moves):
        bucket.put(old, lines([{"id": n, "text": "x" * size}]))
    bucket.put("kept.json", lines([{"id": 100}]))
    bucket.ingest()
    time.sleep(1.1)  # A bucket's times are in seconds.
    for old, new, _, _ in moves:
        bucket.move(old, new)
    bucket.copy("kept.json", "copy/kept.json")
    result = bucket.ingest()
    assert result["files_moved"] == 8
    [warning] = result["warnings"]
    named = {new for _, new, _, _ in moves if f"{bucket.source}/{new}" in warning}
    assert named == {new for _, new, _, loads in moves if loads == 2}
    assert "kept.json" not in warning
    # The old name takes new deliveries, even once the moved file has expired.
    bucket.move("done/a.json", "a.json")
    bucket.ingest()
    assert bucket.ids() == {n: move[3] for n, move in enumerate(moves)} | {0: 2, 100: 2}
    assert bucket.ingest()["commits"] == 0


def test_equal_deliveries_of_one_second_are_both_loaded(bucket):
    bucket.put("us/a.json", lines([{"id": 1}]))
    bucket.put("eu/a.json", lines([{"id": 1}]))
    bucket.desilt("ingest", bucket.source, bucket.table, "--exclude", "eu/*", env=bucket.server.env)
    assert bucket.ids() == {1: 1}
    bucket.client.delete_object(**bucket.place("us/a.json"))
    bucket.ingest()
    assert bucket.ids() == {1: 2}

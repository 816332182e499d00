"""A streaming sink in a bucket, before its first batch is committed."""

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from support.servers import BUCKET

FILE = "k=a/part-00000-0b3f6c1e-52c4-4d8a-9a57-1f0e6f1f7c11.c000.snappy.parquet"


def test_an_empty_log_is_known_by_its_folder_marker(desilt, s3, name, tmp_path):
    def put(key, body=b""):
        s3.client().put_object(Bucket=BUCKET, Key=f"{name}/{key}", Body=body)

    def ingest():
        return desilt("ingest", f"{s3.root}/{name}", tmp_path / "t", "--settle", "0s", env=s3.env)

    content = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": [1]}), content)
    rows = content.getvalue().to_pybytes()
    # Hadoop makes a folder as an empty object, and the stream does so when it starts.
    put("_spark_metadata/")
    put(FILE, rows)
    assert ingest()["uncommitted"] == 1 and not (tmp_path / "t").exists()
    refusal = desilt.run("compact", f"{s3.root}/{name}", "--in-place", env=s3.env, code=1).stderr
    assert "its streaming log has committed" in refusal

    entry = f'{{"path":"s3a://{BUCKET}/{name}/{FILE}","size":{len(rows)},"action":"add"}}'
    put("_spark_metadata/0", f"v1\n{entry}".encode())
    ingest()
    assert DeltaTable(tmp_path / "t").to_pyarrow_table(engine="datafusion")["id"].to_pylist() == [1]

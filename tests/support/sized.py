"""Makes tables of any apparent size: sparse Parquet files, and Delta logs that list them."""

import json
import os
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

KB = 1 << 10
MB = 1 << 20
GB = 1 << 30
DAY = 86400


def sparse_parquet(path, size):
    """Writes a Parquet file without rows, whose footer comes after a hole."""
    sink = pa.BufferOutputStream()
    pq.ParquetWriter(sink, pa.schema([("id", pa.int64())]), store_schema=False).close()
    data = sink.getvalue().to_pybytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(data[:4])
        file.seek(size - len(data) + 4)
        file.write(data[4:])


class SizedTable:
    """A Delta table whose files have given sizes, and a row for each 100 bytes."""

    def __init__(self, path, partition_by=(), age=DAY):
        self.path = Path(path)
        self.partition_by = partition_by
        self.clock = time.time() - age
        self.version = 0
        self.models = {}
        columns = [("id", "long"), *((name, "string") for name in partition_by)]
        fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in columns]
        metadata = {
            "id": "sized",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": partition_by,
            "configuration": {},
            "createdTime": int(self.clock * 1000),
        }
        protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
        self.pending = [{"protocol": protocol}, {"metaData": metadata}]
        (self.path / "_delta_log").mkdir(parents=True)

    def add(self, count, size, *values):
        for _ in range(count):
            name = f"part-{self.version}-{len(self.pending)}.parquet"
            if size in self.models:
                os.link(self.models[size], self.path / name)
            else:
                sparse_parquet(self.models.setdefault(size, self.path / name), size)
            add = {
                "path": name,
                "partitionValues": dict(zip(self.partition_by, values, strict=True)),
                "size": size,
                "modificationTime": int(self.clock * 1000),
                "dataChange": True,
                "stats": json.dumps({"numRecords": size // 100}),
            }
            self.pending.append({"add": add})
        return self

    def commit(self, operation="WRITE", pause=0, **parameters):
        info = {
            "timestamp": int(self.clock * 1000),
            "operation": operation,
            "operationParameters": parameters or {"mode": "Append"},
            "engineInfo": "Apache-Spark/4.1.2 Delta-Lake/4.4.1",
        }
        path = self.path / "_delta_log" / f"{self.version:020d}.json"
        path.write_text(
            "".join(json.dumps(a) + "\n" for a in [{"commitInfo": info}, *self.pending])
        )
        os.utime(path, (self.clock, self.clock))
        self.pending = []
        self.version = self.version + 1
        self.clock = self.clock + pause
        return self

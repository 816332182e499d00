"""Hive's own Parquet writer and reader, called in Spark's JVM so that no metastore starts."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor


def in_a_new_thread(method):
    """Hive remembers the time zone for each thread, and other tests change that zone."""

    @functools.wraps(method)
    def call(*args):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(method, *args).result()

    return call


class HiveFiles:
    """Columns are given as a dict from name to Hive type."""

    def __init__(self, spark):
        self.jvm = spark._jvm
        self.gateway = spark.sparkContext._gateway
        self.hadoop = self.jvm.org.apache.hadoop
        self.parquet = self.hadoop.hive.ql.io.parquet

    def _settings(self, columns):
        job = self.hadoop.mapred.JobConf(False)
        table = self.jvm.java.util.Properties()
        settings = {"columns": ",".join(columns), "columns.types": ":".join(columns.values())}
        for key, value in settings.items():
            job.set(key, value)
            table.setProperty(key, value)
        serde = self.parquet.serde.ParquetHiveSerDe()
        serde.initialize(job, table)
        return job, table, serde

    @in_a_new_thread
    def write(self, path, columns, rows):
        """Each row is a list of values as Hive's text files spell them."""
        job, table, serde = self._settings(columns)
        text = self.hadoop.hive.serde2.lazy.LazySimpleSerDe()
        text.initialize(job, table)
        writer = self.parquet.MapredParquetOutputFormat().getHiveRecordWriter(
            job, self.hadoop.fs.Path(str(path)), None, False, table, None
        )
        for row in rows:
            line = "\x01".join("\\N" if value is None else str(value) for value in row)
            parsed = text.deserialize(self.hadoop.io.Text(line))
            writer.write(serde.serialize(parsed, text.getObjectInspector()))
        writer.close(False)

    @in_a_new_thread
    def read(self, path, columns):
        job, _, serde = self._settings(columns)
        hosts = self.gateway.new_array(self.jvm.java.lang.String, 0)
        size = path.stat().st_size
        split = self.hadoop.mapred.FileSplit(self.hadoop.fs.Path(str(path)), 0, size, hosts)
        reporter = self.hadoop.mapred.Reporter.NULL
        reader = self.parquet.MapredParquetInputFormat().getRecordReader(split, job, reporter)
        key = reader.createKey()
        value = reader.createValue()
        inspector = serde.getObjectInspector()
        spell = self.hadoop.hive.serde2.SerDeUtils.getJSONString
        rows = []
        try:
            while reader.next(key, value):
                rows.append(json.loads(spell(serde.deserialize(value), inspector), parse_float=str))
        finally:
            reader.close()
        return rows

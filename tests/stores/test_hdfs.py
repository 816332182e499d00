"""Tables on a real HDFS, with Spark as their writer and judge."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

SHORT = ["--retain", "0s", "--allow-short-retention"]


class Folder:
    """A folder of the cluster, as Hadoop's own client sees it."""

    def __init__(self, spark, hdfs, name):
        hdfs.configure(spark)
        self.spark = spark
        self.url = f"{hdfs.root}/{name}"
        self.hadoop = spark._jvm.org.apache.hadoop.fs
        self.fs = self.path().getFileSystem(spark._jsc.hadoopConfiguration())

    def path(self, name="."):
        return self.hadoop.Path(f"{self.url}/{name}")

    def files(self, suffix=".parquet"):
        listing = self.fs.listFiles(self.path(), True)
        found = []
        while listing.hasNext():
            found.append(listing.next().getPath().toString().removeprefix(self.url))
        return [name for name in found if name.endswith(suffix) and "/_" not in name]

    def batch(self, number):
        return self.spark.range(10 * number, 10 * number + 10, numPartitions=2)

    def append(self, number, kind="delta"):
        self.batch(number).write.format(kind).mode("append").save(self.url)

    def ids(self, kind="delta"):
        return sorted(row.id for row in self.spark.read.format(kind).load(self.url).collect())


@pytest.fixture
def folder(spark, hdfs, name):
    return Folder(spark, hdfs, name)


def race(desilt, hdfs, url, append, batches):
    """Compacts over and over while Spark appends. Returns how many files were replaced."""
    removed = 0
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(lambda: [append(number) for number in batches])
        while not writer.done():
            removed += desilt("compact", url, env=hdfs.env)["files_removed"]
            time.sleep(0.2)
        writer.result()
    return removed


def test_delta_is_compacted_beside_spark(desilt, hdfs, folder):
    folder.append(0)
    assert race(desilt, hdfs, folder.url, folder.append, range(1, 4)) > 2
    assert folder.ids() == list(range(40))

    # One name node's address is another name for the same files.
    by_address = folder.url.replace(hdfs.root, f"hdfs://127.0.0.1:{hdfs.ports[hdfs.active]}")
    desilt("compact", folder.url.replace(hdfs.root, "hdfs://"), env=hdfs.env)
    desilt("vacuum", by_address, *SHORT, env=hdfs.env)
    assert len(folder.files()) == 1
    assert folder.ids() == list(range(40))


def test_a_hadoop_iceberg_table_is_compacted_beside_spark(desilt, spark, hdfs, folder):
    spark.conf.set("spark.sql.catalog.on_hdfs", "org.apache.iceberg.spark.SparkCatalog")
    settings = {"type": "hadoop", "warehouse": folder.url, "cache-enabled": "false"}
    for key, value in settings.items():
        spark.conf.set(f"spark.sql.catalog.on_hdfs.{key}", value)
    patient = (
        folder.batch(0).writeTo("on_hdfs.db.t").tableProperty("commit.retry.num-retries", "30")
    )
    patient.create()
    url = f"{folder.url}/db/t"

    def append(number):
        folder.batch(number).writeTo("on_hdfs.db.t").append()

    assert race(desilt, hdfs, url, append, range(1, 4)) > 0
    desilt("compact", url, env=hdfs.env)
    desilt("vacuum", url, *SHORT, env=hdfs.env)
    assert len(folder.files()) == 1
    assert sorted(row.id for row in spark.table("on_hdfs.db.t").collect()) == list(range(40))


def test_a_plain_folder_is_compacted_and_an_open_file_is_left_alone(desilt, hdfs, folder):
    folder.append(0, "parquet")
    old = folder.files()
    unfinished = folder.fs.create(folder.path("part-open.parquet"))
    unfinished.write(b"PAR1")
    unfinished.hflush()

    assert desilt("compact", folder.url, "--in-place", env=hdfs.env)["files_removed"] == 2

    unfinished.close()
    assert folder.fs.delete(folder.path("part-open.parquet"), False)
    assert len(folder.files()) == 1
    assert folder.ids("parquet") == list(range(10))
    desilt("undo", folder.url, env=hdfs.env)
    assert sorted(folder.files()) == sorted(old)


def test_a_running_command_follows_a_failover(desilt, hdfs, folder, tmp_path):
    landing = tmp_path / "landing"
    landing.mkdir()
    command = [desilt.binary, "ingest", landing, folder.url, "--settle", "0s"]
    command += ["--watch", "--every", "100ms"]
    (landing / "0.json").write_text('{"id": 0}\n')

    def wait_for_commit(version):
        while not folder.fs.exists(folder.path(f"_delta_log/{version:020}.json")):
            assert process.poll() is None
            time.sleep(0.1)

    with subprocess.Popen(command, env=hdfs.env) as process:
        try:
            wait_for_commit(0)
            hdfs.fail_over()
            (landing / "1.json").write_text('{"id": 1}\n')
            wait_for_commit(1)
        finally:
            process.terminate()
    assert folder.ids() == [0, 1]


def test_erasure_coding_and_missing_rights_are_explained(desilt, hdfs, folder):
    folder.append(0, "parquet")
    stranger = hdfs.env | {"HADOOP_USER_NAME": "stranger"}
    done = desilt.run("compact", folder.url, "--in-place", env=stranger, code=None)
    assert done.returncode
    assert "permission denied" in done.stderr.lower()

    folder.fs.setErasureCodingPolicy(folder.path(), "RS-6-3-1024k")
    done = desilt.run("compact", folder.url, "--in-place", env=hdfs.env, code=None)
    assert done.returncode
    assert "erasure-coded" in done.stderr
    assert folder.ids("parquet") == list(range(10))

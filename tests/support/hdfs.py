"""A real HDFS on loopback: Hadoop's MiniDFSCluster, with two name nodes that can fail over."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyspark

from support.parts import require_full

JARS = Path(__file__).resolve().parents[2] / ".tools" / "hdfs"
KDC_JARS = Path(os.environ.get("DESILT_KDC_JARS", JARS.with_name("kdc")))
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
# The cluster borrows Hadoop and its logging from Spark. Its own jars must not reach Spark.
BORROWED = [
    "hadoop-client-*",
    "slf4j-api-*",
    "jcl-over-*",
    "log4j-1.2-*",
    "log4j-api-*",
    "log4j-core-*",
]
NAME_SERVICE = "lake"


@dataclass
class Cluster:
    """`env` is what desilt needs to reach `root`, and `settings` what Hadoop's client needs."""

    process: subprocess.Popen
    ports: list
    conf_dir: Path
    active: int = 0
    kind = "hdfs"
    root = f"hdfs://{NAME_SERVICE}"

    @property
    def env(self):
        return {"HADOOP_CONF_DIR": str(self.conf_dir)}

    @property
    def settings(self):
        provider = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        return {
            "dfs.nameservices": NAME_SERVICE,
            f"dfs.ha.namenodes.{NAME_SERVICE}": "a,b",
            f"dfs.namenode.rpc-address.{NAME_SERVICE}.a": f"127.0.0.1:{self.ports[0]}",
            f"dfs.namenode.rpc-address.{NAME_SERVICE}.b": f"127.0.0.1:{self.ports[1]}",
            f"dfs.client.failover.proxy.provider.{NAME_SERVICE}": provider,
            "dfs.replication": "1",
        }

    def configure(self, spark):
        for name, value in self.settings.items():
            spark._jsc.hadoopConfiguration().set(name, value)

    def fail_over(self):
        self.active = 1 - self.active
        print(self.active, file=self.process.stdin, flush=True)
        assert int(self.process.stdout.readline()) == self.active


def write_configuration(folder, settings):
    properties = (
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in settings.items()
    )
    Path(folder, "core-site.xml").write_text(
        f"<configuration>{''.join(properties)}</configuration>"
    )


@contextmanager
def _launched(source, jars, tuning, settings=()):
    """Yields a cluster's process, its folder and the first line that it printed."""
    require_full("java")
    spark_jars = Path(pyspark.__file__).parent / "jars"
    borrowed = [jar for pattern in BORROWED for jar in spark_jars.glob(pattern)]
    class_path = os.pathsep.join(map(str, [*(folder / "*" for folder in jars), *borrowed]))
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = ["java", *tuning, "-Xmx1g", "-cp", class_path, Path(__file__).with_name(source)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*command, folder, *settings],
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            text=True,
        ) as process:
            try:
                greeting = process.stdout.readline()
                assert greeting, Path(folder, "log").read_text()[-3000:]
                yield process, Path(folder), greeting
            finally:
                process.kill()


@contextmanager
def mini_cluster(quick_start=True):
    """With `quick_start`, the JVM optimises less, and tests cross the ends of blocks."""
    tuning = QUICK_START if quick_start else []
    settings = [f"dfs.blocksize={4 << 20}"] if quick_start else []
    with _launched("MiniCluster.java", [JARS], tuning, settings) as (process, folder, ports):
        cluster = Cluster(process, ports.split(), folder)
        write_configuration(folder, cluster.settings | {"fs.defaultFS": cluster.root})
        yield cluster


@dataclass
class SecureCluster:
    process: subprocess.Popen
    folder: Path

    @property
    def env(self):
        files = {"HADOOP_CONF_DIR": ".", "KRB5_CONFIG": "krb5.conf", "KRB5CCNAME": "ticket"}
        return {variable: str(self.folder / name) for variable, name in files.items()}

    def fetch(self, path):
        """Returns a local copy of a folder, made by Hadoop's client, and the folder's owner."""
        print(path, file=self.process.stdin, flush=True)
        return self.folder / "copy", self.process.stdout.readline().strip()


@contextmanager
def secure_cluster():
    assert KDC_JARS.is_dir(), f"{KDC_JARS} is missing: see CONTRIBUTING.md"
    with _launched("SecureCluster.java", [JARS, KDC_JARS], QUICK_START) as (process, folder, _):
        yield SecureCluster(process, folder)

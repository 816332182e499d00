"""A local Spark with Delta and Iceberg, set up to start and run tiny jobs cheaply."""

import os
import sys
from pathlib import Path

from support.parts import require_full

JARS = Path(__file__).resolve().parents[2] / ".tools" / "jars"
EXTENSIONS = [
    "io.delta.sql.DeltaSparkSessionExtension",
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
]


def start_spark(scratch, settings=None):
    from pyspark.sql import SparkSession

    require_full("java")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    config = {
        "spark.master": "local[2]",
        "spark.driver.memory": "1500m",
        "spark.driver.extraClassPath": f"{JARS}/*",
        "spark.driver.extraJavaOptions": (
            "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=400m"
            f" -Duser.timezone=UTC -Dderby.system.home={scratch}"
        ),
        "spark.network.timeout": "1800s",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.extensions": ",".join(EXTENSIONS),
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    return SparkSession.builder.config(map=config | (settings or {})).getOrCreate()

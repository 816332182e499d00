"""Reaches the parts of Spark that have no Python API."""

from typing import Any

from desilt.errors import UsageError


def jvm_of(spark: Any, function: str, instead: str) -> Any:
    if spark.__class__.__module__.startswith("pyspark.sql.connect"):
        raise UsageError(
            f"desilt.spark.{function} needs the driver's JVM, which Spark Connect hides; {instead}"
        )
    return spark._jvm


def hadoop_conf(spark: Any) -> Any:
    return spark._jsparkSession.sessionState().newHadoopConf()


def is_on(spark: Any, setting: str) -> bool:
    return str(spark.conf.get(setting)).strip().lower() == "true"

"""Reaches the parts of Spark that have no Python API."""

from typing import Any

from desilt.errors import UsageError


def is_connect(spark: Any) -> bool:
    return bool(spark.__class__.__module__.startswith("pyspark.sql.connect"))


def jvm_of(spark: Any, function: str, instead: str) -> Any:
    """Returns the driver's JVM. Under Spark Connect, the error says what to do `instead`."""
    if is_connect(spark):
        raise UsageError(
            f"desilt.spark.{function} needs the driver's JVM, which Spark Connect hides; {instead}"
        )
    return spark._jvm


def hadoop_conf(spark: Any) -> Any:
    return spark._jsparkSession.sessionState().newHadoopConf()


def summarize(error: BaseException) -> str:
    """Returns an error's message and those of its causes, without the JVM's stack frames."""
    lines = dict.fromkeys(line for line in str(error).splitlines() if line[:1].strip())
    return " ".join(lines)[:2000]


def is_on(spark: Any, setting: str) -> bool:
    return str(spark.conf.get(setting)).strip().lower() == "true"

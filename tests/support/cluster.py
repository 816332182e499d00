"""A Spark cluster on loopback with two executor processes, and jobs to run on its driver.

A Python process has one JVM, so the driver is a process of its own.
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import desilt
from desilt.spark import _schedule

from support.spark import JARS, start_spark

TWO_EXECUTORS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "127.0.0.1",
    "spark.executor.memory": "1g",
    "spark.executor.extraClassPath": f"{JARS}/*",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
}


def start_cluster(scratch, settings=None):
    import pyspark

    # Workers keep their files under SPARK_HOME unless told otherwise.
    home = scratch / "spark-home"
    home.mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(os.path.join(pyspark.__path__[0], name))
    os.environ.update(SPARK_HOME=str(home), SPARK_SCALA_VERSION="2.13")
    return start_spark(scratch, TWO_EXECUTORS | (settings or {}))


def _start(scratch):
    # Otherwise a tiny table would be one Spark task.
    _schedule.SMALLEST_BATCH = 0
    _schedule.BATCHES_PER_CORE = 1
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    start_cluster(scratch, {"spark.executor.extraJavaOptions": quick, "spark.task.maxFailures": 3})


def _session():
    from pyspark.sql import SparkSession

    return SparkSession.active()


def _stop():
    _session().stop()


def _compact(table, settings, options):
    session = _session().newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    return desilt.spark.compact(session, table, **options)


@contextmanager
def cluster(scratch):
    """Yields desilt.spark.compact, to be called with session settings in place of a session."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as driver:
        driver.submit(_start, scratch).result()
        try:
            yield lambda table, settings=None, **options: driver.submit(
                _compact, table, settings or {}, options
            ).result()
        finally:
            driver.submit(_stop).result()

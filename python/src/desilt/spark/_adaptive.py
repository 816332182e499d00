"""Steers adaptive query execution (AQE), so that a job's own write leaves right-sized files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from desilt._commands import predict
from desilt.errors import UsageError
from desilt.options import Names, Size
from desilt.spark._jvm import is_on, jvm_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

ADAPTIVE = "spark.sql.adaptive.enabled"
ADVISORY_SIZE = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
COALESCING = "spark.sql.adaptive.coalescePartitions.enabled"
MIN_PARTITIONS = "spark.sql.adaptive.coalescePartitions.minPartitionNum"
PARALLELISM_FIRST = "spark.sql.adaptive.coalescePartitions.parallelismFirst"
SPLITTING = "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled"

CONSTANT = "__desilt_constant"


def shape(
    df: DataFrame,
    partition_by: Names = (),
    target_size: Size | None = None,
    *,
    shuffle_ratio: float | None = None,
) -> DataFrame:
    """Arranges rows so that writing them, partitioned likewise, gives files near `target_size`.

    It runs no job and changes no setting. The write gains one shuffle, from whose sizes
    Spark splits the large partitions. `shuffle_ratio` is how many times larger rows are
    in that shuffle than in files, if not the usual two.
    """
    spark = df.sparkSession
    jvm = jvm_of(spark, "shape", 'call tune(spark), and use df.hint("rebalance", ...)')
    if df.isStreaming:
        raise UsageError("a stream cannot be shaped as a whole; call shape in foreachBatch")
    for setting in (ADAPTIVE, COALESCING, SPLITTING):
        if not is_on(spark, setting):
            raise UsageError(f"shape needs {setting} to be true; call desilt.spark.tune(spark)")
    if shuffle_ratio is not None and not shuffle_ratio > 0:
        raise UsageError(f"shuffle_ratio must be above 0, not {shuffle_ratio}")
    sizes = predict(target_size=target_size)
    advisory = sizes.target_bytes * shuffle_ratio if shuffle_ratio else sizes.advisory_bytes
    columns = [partition_by] if isinstance(partition_by, str) else list(partition_by)
    size = _some_long(spark, jvm, max(1, int(advisory)))
    if columns:
        return _rebalance(df, columns, size)
    # Without a key, Spark would keep a task for each core. With a constant key, only size counts.
    keyed = df.selectExpr("*", f"0 as {CONSTANT}")
    return _rebalance(keyed, [CONSTANT], size).drop(CONSTANT)


def _rebalance(df: DataFrame, columns: list[str], size: Any) -> DataFrame:
    """Adds a REBALANCE hint with a size. The hint takes none, so it is set on the plan node."""
    hinted: Any = df.hint("rebalance", *columns)._jdf
    node = hinted.queryExecution().analyzed()
    sized = node.copy(node.partitionExpressions(), node.child(), node.optNumPartitions(), size)
    return type(df)(hinted.ofRows(hinted.sparkSession(), sized), df.sparkSession)


def _some_long(spark: Any, jvm: Any, value: int) -> Any:
    """Makes an Option[Long]. Outside an array, Py4J would send a small value as an Integer."""
    array = spark.sparkContext._gateway.new_array(jvm.long, 1)
    array[0] = value
    return jvm.scala.Predef.wrapLongArray(array).headOption()


@dataclass(frozen=True)
class Change:
    """The values of a setting. None means that it is not set."""

    before: str | None
    after: str | None


def tune(spark: SparkSession, advisory_size: Size | None = None) -> dict[str, Change]:
    """Lets AQE merge the partitions of every shuffle by size. Returns the settings that changed.

    `advisory_size` is the shuffled data for one task: the session's own if set, or 128 MB.
    """
    size = spark.conf.get(ADVISORY_SIZE, None) or "128MB"
    if advisory_size is not None:
        size = f"{predict(target_size=advisory_size).target_bytes}b"
    wanted = {
        ADAPTIVE: "true",
        COALESCING: "true",
        SPLITTING: "true",
        PARALLELISM_FIRST: "false",
        ADVISORY_SIZE: size,
        MIN_PARTITIONS: None,
    }
    changes = {}
    for setting, after in wanted.items():
        before = spark.conf.get(setting) if after else spark.conf.get(setting, None)
        if before == after:
            continue
        if after is None:
            spark.conf.unset(setting)
        else:
            spark.conf.set(setting, after)
        changes[setting] = Change(before, after)
    return changes


@dataclass(frozen=True)
class Coalescing:
    """What AQE did with a DataFrame's last shuffle. It is true if AQE merged partitions."""

    coalesced: bool
    split: bool
    partitions: int | None
    """Those of the shuffle, or None if there is no shuffle."""
    tasks: int

    def __bool__(self) -> bool:
        return self.coalesced


def check(df: DataFrame) -> Coalescing:
    """Says whether AQE coalesces the last shuffle of `df`.

    AQE decides from real sizes, so this runs every stage but the last, unless `df`
    itself has been collected. A write plans anew and leaves no trace on `df`.
    """
    jvm_of(df.sparkSession, "check", "give the job's event log to desilt.why")
    if df.isStreaming:
        raise UsageError("a stream cannot be checked; give its event log to desilt.why")
    frame: Any = df._jdf
    execution = frame.queryExecution()
    tasks = execution.toRdd().getNumPartitions()
    path = _path_to_shuffle(execution.executedPlan())
    readers = [node for node in path if node.nodeName() == "AQEShuffleRead"]
    return Coalescing(
        coalesced=any(reader.hasCoalescedPartition() for reader in readers),
        split=any(reader.hasSkewedPartition() for reader in readers),
        partitions=path[-1].outputPartitioning().numPartitions() if path else None,
        tasks=tasks,
    )


def _path_to_shuffle(node: Any) -> list[Any]:
    """Returns the operators from `node` down to the nearest shuffle, or none."""
    match node.nodeName():
        case "Exchange" | "ShuffleQueryStage":
            return [node]
        case "BroadcastExchange":
            inputs = []
        case "AdaptiveSparkPlan":
            inputs = [node.executedPlan()]
        case "ResultQueryStage":
            inputs = [node.plan()]
        case _:
            children = node.children()
            inputs = [children.apply(n) for n in range(children.size())]
    for child in inputs:
        path = _path_to_shuffle(child)
        if path:
            return [node, *path]
    return []

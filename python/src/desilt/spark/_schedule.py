"""Hands the tasks of a plan to Spark, whose executors run the program."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from desilt._binary import environment, find_binary, flags
from desilt.options import Location
from desilt.results.maintenance import PlannedTask

if TYPE_CHECKING:
    from pyspark import SparkContext

MB = 1 << 20
# Opening a file costs about as much as merging this many bytes.
OPEN_COST = MB // 16
# A Spark task costs a tenth of a second to start, and should be cheap to repeat.
SMALLEST_BATCH, LARGEST_BATCH = 16 * MB, 512 * MB
BATCHES_PER_CORE = 2


def run_tasks(
    context: SparkContext,
    plan_file: Path,
    tasks: list[PlannedTask],
    binary: Location | None,
    options: Mapping[str, Any],
) -> Iterator[dict[str, Any]]:
    """Yields what the program printed for each batch that ended, even if the job then failed."""
    from pyspark import cloudpickle

    from desilt.spark import _worker

    cloudpickle.register_pickle_by_value(_worker)  # type: ignore[no-untyped-call]
    empty: list[str] = []
    outputs = context.accumulator(empty, _worker.Concatenation())
    worker = _worker.Worker(
        _ship(context) if binary is None else os.fspath(binary),
        list(flags(options)),
        environment(options),
        _attempts(context),
        outputs,
    )
    batches = pack_batches(plan_file, tasks, context.defaultParallelism)
    try:
        context.parallelize(batches, len(batches)).foreach(worker)
    finally:
        yield from map(json.loads, outputs.value)


def _ship(context: SparkContext) -> str:
    binary = find_binary()
    if not any(added.endswith(f"/{binary.name}") for added in context.listFiles):
        context.addFile(binary.as_uri())
    return binary.name


def _attempts(context: SparkContext) -> int:
    if str(context.master).partition("[")[0] == "local":
        return 1
    return int(context.getConf().get("spark.task.maxFailures", "4"))


def pack_batches(plan_file: Path, tasks: list[PlannedTask], cores: int) -> list[bytes]:
    """Cuts a plan into small plans, costliest first. Packed, they spare the driver's heap."""
    costs = [task.bytes + task.files * OPEN_COST for task in tasks]
    limit = min(max(sum(costs) // (cores * BATCHES_PER_CORE), SMALLEST_BATCH), LARGEST_BATCH)
    runs: list[tuple[int, int]] = []
    for cost in costs:
        if runs and runs[-1][0] + cost <= limit:
            runs[-1] = (runs[-1][0] + cost, runs[-1][1] + 1)
        else:
            runs.append((cost, 1))
    with plan_file.open("rb") as lines:
        header = next(lines)
        packed = [
            (cost, zlib.compress(b"".join([header, *islice(lines, count)]), 1))
            for cost, count in runs
        ]
    return [batch for _, batch in sorted(packed, reverse=True)]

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
SMALLEST_BATCH = 16 * MB
LARGEST_BATCH = 512 * MB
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
    """Cuts a plan into small plans, costliest first, and compresses them to save driver memory."""
    costs = [task.bytes + task.files * OPEN_COST for task in tasks]
    even_share = sum(costs) // (cores * BATCHES_PER_CORE)
    limit = min(max(even_share, SMALLEST_BATCH), LARGEST_BATCH)
    batches = []
    with plan_file.open("rb") as lines:
        header = next(lines)
        for cost, count in _group_neighbours(costs, limit):
            plan = b"".join([header, *islice(lines, count)])
            batches.append((cost, zlib.compress(plan, 1)))
    return [plan for _, plan in sorted(batches, reverse=True)]


def _group_neighbours(costs: list[int], limit: int) -> Iterator[tuple[int, int]]:
    """Yields the cost and the length of each run of tasks that fits in the limit."""
    total = 0
    count = 0
    for cost in costs:
        if count > 0 and total + cost > limit:
            yield total, count
            total = 0
            count = 0
        total += cost
        count += 1
    if count > 0:
        yield total, count

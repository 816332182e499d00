"""Compacts on a Spark cluster: the driver plans and commits, and the executors rewrite."""

from __future__ import annotations

import dataclasses
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from desilt import _commands, results
from desilt import options as takes
from desilt.errors import DesiltError, UsageError
from desilt.options import Location
from desilt.spark._jvm import jvm_of, summarize
from desilt.spark._names import inherited_catalogs
from desilt.spark._orc import rewrite_orc
from desilt.spark._schedule import run_tasks
from desilt.spark._session import SessionNames

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from typing_extensions import Unpack

# Each running task needs this much, outside the JVM's heap.
TASK_MEMORY = "256MB"
SHOWN_PROBLEMS = 5


def compact(
    spark: SparkSession,
    table: Location,
    *,
    executor_binary: Location | None = None,
    **options: Unpack[takes.SparkCompact],
) -> results.Compaction:
    """Does what `desilt.compact` does, on the session's cluster. It rewrites ORC folders too.

    `table` may also be a name that the session knows. The program is sent to the
    executors, unless `executor_binary` gives its absolute path there.
    """
    started = time.monotonic()
    jvm_of(spark, "compact", "use desilt.compact, or desilt.plan, task and commit")
    unknown = options.keys() - takes.SparkCompact.__optional_keys__
    if unknown:
        raise UsageError(f"desilt.spark.compact has no option {min(unknown)}")
    own_env = inherited_catalogs() | dict(options.get("env") or {})
    with SessionNames(spark) as names, tempfile.TemporaryDirectory(prefix="desilt-") as scratch:
        names.add_table(table)
        given = names.with_env({"memory": TASK_MEMORY, **options, "env": own_env})
        plan_file = Path(scratch, "plan.jsonl")
        plan = _commands.plan(table, plan_file, **_options_for(takes.Plan, given))
        if options.get("dry_run"):
            return plan
        if not plan.tasks:
            outputs: Iterable[dict[str, Any]] = []
        elif plan.format == "orc":
            outputs = rewrite_orc(spark, plan_file)
        else:
            for_tasks = _options_for(takes.Task, given)
            for_tasks["env"] = names.executor_env(plan.format) | own_env
            outputs = run_tasks(
                spark.sparkContext, plan_file, plan.tasks, executor_binary, for_tasks
            )
        try:
            result = _commit(plan_file, outputs, _options_for(takes.Access, given))
        finally:
            names.refresh()
    return dataclasses.replace(result, seconds=time.monotonic() - started)


def _options_for(step: Any, options: Mapping[str, Any]) -> Any:
    return {name: value for name, value in options.items() if name in step.__optional_keys__}


def _commit(
    plan_file: Path, outputs: Iterable[dict[str, Any]], access: takes.Access
) -> results.Compaction:
    """Commits the tasks that finished, and says in the error why the others did not."""
    reports = []
    problems = []
    cause = None
    try:
        for output in outputs:
            if "error" in output:
                problems.append(output["error"]["message"])
            if "tasks" in output:
                reports.append(results.TaskReport(output["plan"], output["tasks"]))
    except (Exception, KeyboardInterrupt) as error:
        cause = error
        problems.append(f"the Spark job failed: {summarize(error)}")
    try:
        return _commands.commit(plan_file, *reports, **access)
    except DesiltError as error:
        distinct = list(dict.fromkeys(problems))
        error.args = ("\n".join([str(error), *distinct[:SHOWN_PROBLEMS]]),)
        raise error from cause
    finally:
        if isinstance(cause, KeyboardInterrupt):
            raise cause

"""One function for each command of the program."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from desilt import options as takes
from desilt import results
from desilt._binary import call
from desilt.options import Location
from desilt.results._decode import decoder
from desilt.results.statements import decode_statement

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from typing_extensions import Unpack

R = TypeVar("R")
READ_ONLY = {"health", "why", "savings", "plan", "task"}


def _call(
    spark: SparkSession | None,
    decode: Callable[[dict[str, Any]], R],
    command: str,
    arguments: Sequence[Location],
    options: Mapping[str, object],
    stdin: str = "",
) -> R:
    """Runs a command that may be given the names of a Spark session."""
    if spark is None:
        return call(decode, command, arguments, options, stdin)
    from desilt.spark._session import SessionNames

    with SessionNames(spark) as names:
        names.add_arguments(command, arguments, options, stdin)
        try:
            return call(decode, command, arguments, names.with_env(options), stdin)
        finally:
            if command not in READ_ONLY:
                names.refresh()


def health(
    *roots: Location,
    page: bool | None = None,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Health],
) -> results.Health:
    """Ranks the tables under the roots by what their small files cost readers.

    `page` keeps the HTML report in the result. It costs a diagnosis of each unhealthy
    table, so by default it is on only under IPython, which notebooks run.
    """
    if page is None:
        page = "IPython" in sys.modules
    if not page:
        return _call(spark, decoder(results.Health), "health", roots, options)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(options.get("html") or Path(scratch, "page.html"))

        def decode(output: dict[str, Any]) -> results.Health:
            text = path.read_text(encoding="utf-8") if path.is_file() else None
            return decoder(results.Health)(output | {"page": text})

        return _call(spark, decode, "health", roots, {**options, "html": path})


def why(
    table: Location | None = None,
    *,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Why],
) -> results.Diagnosis:
    """Names the writers that make a table's small files, and what each should change."""
    return _call(
        spark, decoder(results.Diagnosis), "why", [] if table is None else [table], options
    )


def savings(
    *roots: Location, spark: SparkSession | None = None, **options: Unpack[takes.Savings]
) -> results.Savings:
    """Says what maintenance did to the tables under the roots, and what it saves."""
    return _call(spark, decoder(results.Savings), "savings", roots, options)


def predict(**options: Unpack[takes.Predict]) -> results.Prediction:
    """Works out how many files a Spark job will write."""
    return call(decoder(results.Prediction), "predict", [], options)


def compact(
    table: Location, *, spark: SparkSession | None = None, **options: Unpack[takes.Compact]
) -> results.Compaction:
    """Merges small files into right-sized ones, on this machine. No row changes."""
    return _call(spark, decoder(results.Compaction), "compact", [table], options)


def undo(
    table: Location, *, spark: SparkSession | None = None, **options: Unpack[takes.Undo]
) -> results.Undo:
    """Puts back the files that the last compaction replaced. No row changes."""
    return _call(spark, decoder(results.Undo), "undo", [table], options)


def vacuum(
    table: Location, *, spark: SparkSession | None = None, **options: Unpack[takes.Vacuum]
) -> results.Vacuum:
    """Deletes the files that no reader needs."""
    return _call(spark, decoder(results.Vacuum), "vacuum", [table], options)


def analyze(
    table: Location, *, spark: SparkSession | None = None, **options: Unpack[takes.Change]
) -> results.Analysis:
    """Fills in missing file statistics."""
    return _call(spark, decoder(results.Analysis), "analyze", [table], options)


def ingest(
    source: Location,
    table: Location,
    *,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Ingest],
) -> results.Ingestion:
    """Loads landing files as right-sized ones, exactly once."""
    return _call(spark, decoder(results.Ingestion), "ingest", [source, table], options)


def auto(
    *roots: Location, spark: SparkSession | None = None, **options: Unpack[takes.Auto]
) -> results.Cycle:
    """Does all the maintenance that pays. Without `once`, it runs until interrupted."""
    return _call(spark, decoder(results.Cycle), "auto", roots, options)


def sql(
    statement: str, *, spark: SparkSession | None = None, **options: Unpack[takes.Sql]
) -> results.Statement:
    """Runs OPTIMIZE, VACUUM, ANALYZE, DESCRIBE, ALTER TABLE or CALL, or a script of them."""
    return _call(spark, decode_statement, "sql", ["-"], options, stdin=statement)


def demo(folder: Location | None = None, *, dry_run: bool = False) -> results.Demo:
    """Builds a fragmented table, diagnoses it and fixes it. It stays in `folder`, if given."""
    arguments = [] if folder is None else [folder]
    return call(decoder(results.Demo), "demo", arguments, {"dry_run": dry_run})


def plan(
    table: Location,
    plan_file: Location,
    *,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Plan],
) -> results.Plan:
    """Compacts on many machines, step 1: writes the tasks to a path or URL."""
    return _call(spark, decoder(results.Plan), "plan", [table, plan_file], options)


@overload
def task(
    plan_file: Location,
    *,
    dry_run: Literal[False] = False,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Task],
) -> results.TaskReport: ...
@overload
def task(
    plan_file: Location,
    *,
    dry_run: Literal[True],
    spark: SparkSession | None = None,
    **options: Unpack[takes.Task],
) -> results.Compaction: ...
def task(
    plan_file: Location,
    *,
    dry_run: bool = False,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Task],
) -> results.TaskReport | results.Compaction:
    """Step 2: writes the new files of some tasks, and commits nothing. It may be repeated."""
    if dry_run:
        return _call(
            spark, decoder(results.Compaction), "task", [plan_file], {**options, "dry_run": True}
        )
    return _call(spark, decoder(results.TaskReport), "task", [plan_file], options)


def commit(
    plan_file: Location,
    *reports: results.TaskReport | Location,
    spark: SparkSession | None = None,
    **options: Unpack[takes.Change],
) -> results.Compaction:
    """Step 3: commits one attempt at each task, given their reports or where they are stored."""
    as_json = [json.dumps(vars(item)) for item in reports if isinstance(item, results.TaskReport)]
    locations = [item for item in reports if not isinstance(item, results.TaskReport)]
    arguments = [plan_file, "-", *locations]
    return _call(
        spark, decoder(results.Compaction), "commit", arguments, options, stdin="\n".join(as_json)
    )

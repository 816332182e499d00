"""Times a query at the versions before and after a compaction."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from desilt import _commands, results
from desilt import options as takes
from desilt.errors import UsageError
from desilt.options import Location
from desilt.spark._names import quote_name
from desilt.spark._session import SessionNames

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from typing_extensions import Unpack

# How far back the last compaction is looked for.
HISTORY = 10_000
RUN = "desilt.run"
UNDONE = "desilt.undone"


@dataclass(frozen=True)
class Timing:
    """The median times of a query, at two versions of a table."""

    version_before: str
    version_after: str
    seconds_before: float
    seconds_after: float
    other_commits: int
    """Commits of other writers between the two versions, which may have changed the rows."""

    @property
    def speedup(self) -> float:
        return self.seconds_before / self.seconds_after


def time_query(
    spark: SparkSession,
    table: Location,
    query: str | Callable[[DataFrame], DataFrame],
    *,
    runs: int = 3,
    **options: Unpack[takes.Access],
) -> Timing:
    """Times a query just before and just after Desilt's last compaction of a table.

    A compaction that was undone does not count.

    `query` is SQL in which `{table}` stands for the table, or a function from the table's
    DataFrame to the result's. After one run to warm up, the two versions take turns.
    """
    if runs < 1:
        raise UsageError("runs must be at least 1")
    if isinstance(query, str) and "{table}" not in query:
        raise UsageError("write {table} where the query names the table")
    with SessionNames(spark) as names:
        in_session = names.add_table(table)
        access = names.with_env(options)
        quoted = quote_name([str(table)])
        history = _commands.sql(f"DESCRIBE HISTORY {quoted} LIMIT {HISTORY}", **access)
        detail = _commands.sql(f"DESCRIBE DETAIL {quoted}", **access)
    assert isinstance(history, results.History) and isinstance(detail, results.Detail)
    before, after, other_commits = _around_last_compaction(history, table)

    def seconds_at(version: str) -> float:
        started = time.perf_counter()
        reader = spark.read.option("versionAsOf", version)
        if in_session:
            rows = reader.table(str(table))
        else:
            rows = reader.format(detail.format).load(str(table))
        if isinstance(query, str):
            result = spark.sql(_only_table_field(query), table=rows)
        else:
            result = query(rows)
        result.write.format("noop").mode("overwrite").save()
        return time.perf_counter() - started

    times = [(seconds_at(before), seconds_at(after)) for _ in range(runs + 1)][1:]
    return Timing(
        version_before=before,
        version_after=after,
        seconds_before=statistics.median(pair[0] for pair in times),
        seconds_after=statistics.median(pair[1] for pair in times),
        other_commits=other_commits,
    )


def _only_table_field(query: str) -> str:
    """Escapes every brace but those of {table}, which Spark fills in."""
    return query.replace("{", "{{").replace("}", "}}").replace("{{table}}", "{table}")


def _undone_versions(history: results.History) -> set[str]:
    """The versions that an undo took back, unless that undo was itself taken back."""
    undone: set[str] = set()
    for commit in history.history:
        if UNDONE in commit.parameters and commit.version not in undone:
            undone.update(commit.parameters[UNDONE].split(","))
    return undone


def _around_last_compaction(history: results.History, table: Location) -> tuple[str, str, int]:
    commits = history.history
    undone = _undone_versions(history)
    own = [
        at
        for at, commit in enumerate(commits)
        if (commit.engine or "").lower().startswith("desilt")
        and commit.files_removed
        and UNDONE not in commit.parameters
        and commit.version not in undone
    ]
    if not own:
        raise UsageError(f"the history of {table} has no compaction by Desilt that stands")
    run = commits[own[0]].parameters.get(RUN)
    in_run = [at for at in own if run and commits[at].parameters.get(RUN) == run] or own[:1]
    newest, oldest = in_run[0], in_run[-1]
    if oldest + 1 == len(commits):
        raise UsageError(f"the version of {table} before its last compaction has expired")
    other_commits = oldest - newest + 1 - len(in_run)
    return commits[oldest + 1].version, commits[newest].version, other_commits

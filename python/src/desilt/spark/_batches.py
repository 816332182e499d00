"""Compacts from inside the job that writes the table, between two of its statements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from desilt import _commands, results
from desilt import options as takes
from desilt._binary import log
from desilt.errors import DesiltError, UsageError
from desilt.options import Location
from desilt.spark._session import SessionNames

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from typing_extensions import Unpack

# The program runs on the driver, outside the JVM's heap.
DRIVER_MEMORY = "256MB"


def compact_if_needed(
    spark: SparkSession, table: Location, **options: Unpack[takes.CompactIfNeeded]
) -> results.Cycle | None:
    """Does the compaction that `auto` finds worth its cost, if any. Call it after a batch's MERGE.

    Only a mistake in the call is raised. Any other failure is logged, so that it does not stop
    the stream. The result is then None.
    """
    unknown = options.keys() - takes.CompactIfNeeded.__optional_keys__
    if unknown:
        raise UsageError(f"desilt.spark.compact_if_needed has no option {min(unknown)}")
    with SessionNames(spark) as names:
        names.add_table(table)
        result = _compact_once(table, names.with_env({"memory": DRIVER_MEMORY, **options}))
        # The next MERGE would fail on a cached list of files. A commit may land despite an error.
        if result is None or result.files_removed:
            names.refresh()
    return result


def _compact_once(table: Location, options: dict[str, Any]) -> results.Cycle | None:
    skipped = ["vacuum", "analyze", "checkpoint"]
    try:
        return _commands.auto(table, once=True, beside_merges=True, skip=skipped, **options)
    except UsageError:
        raise
    except DesiltError as error:
        log.warning("compacting %s failed; the next call tries again: %s", table, error)
        return None

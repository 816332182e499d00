"""Measure, explain, prevent and compact small files in Delta, Iceberg and Parquet tables.

Each command of the `desilt` program is a function here, and its flags are keyword arguments.
`desilt.spark` adds what needs a Spark session.
"""

from desilt import options, results, spark
from desilt._binary import find_binary
from desilt._commands import (
    analyze,
    auto,
    commit,
    compact,
    demo,
    health,
    ingest,
    plan,
    predict,
    savings,
    sql,
    task,
    undo,
    vacuum,
    why,
)
from desilt.errors import (
    AlertError,
    ConflictError,
    DesiltError,
    PartialError,
    RefusedError,
    UsageError,
)

__version__ = "0.1.0"

__all__ = [
    "AlertError",
    "ConflictError",
    "DesiltError",
    "PartialError",
    "RefusedError",
    "UsageError",
    "analyze",
    "auto",
    "commit",
    "compact",
    "demo",
    "find_binary",
    "health",
    "ingest",
    "options",
    "plan",
    "predict",
    "results",
    "savings",
    "spark",
    "sql",
    "task",
    "undo",
    "vacuum",
    "why",
]

"""Prevents small files in PySpark jobs, and compacts tables on their cluster."""

from desilt.spark._adaptive import Change, Coalescing, check, shape, tune
from desilt.spark._batches import compact_if_needed
from desilt.spark._compact import compact
from desilt.spark._timing import Timing, time_query

__all__ = [
    "Change",
    "Coalescing",
    "Timing",
    "check",
    "compact",
    "compact_if_needed",
    "shape",
    "time_query",
    "tune",
]

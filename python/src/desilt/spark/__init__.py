"""Prevents small files in PySpark jobs, and compacts tables on their cluster."""

from desilt.spark._adaptive import Change, Coalescing, check, shape, tune
from desilt.spark._batches import compact_if_needed
from desilt.spark._compact import compact

__all__ = ["Change", "Coalescing", "check", "compact", "compact_if_needed", "shape", "tune"]

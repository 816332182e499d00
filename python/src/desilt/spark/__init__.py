"""Prevents small files in PySpark jobs, and compacts tables on their cluster."""

from desilt.spark._adaptive import Change, Coalescing, check, shape, tune
from desilt.spark._compact import compact

__all__ = ["Change", "Coalescing", "check", "compact", "shape", "tune"]

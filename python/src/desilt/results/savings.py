"""What `savings` returns."""

from dataclasses import dataclass
from datetime import datetime

from desilt.results.health import Failure


@dataclass(frozen=True)
class Work:
    """What the tables' commits record."""

    runs: int
    runs_undone: int
    runs_untimed: int
    files_removed: int
    files_added: int
    bytes_rewritten: int
    seconds: float


@dataclass(frozen=True)
class Estimates:
    """What is saved today. Files, read tasks and requests are for each full scan."""

    files: int
    read_tasks: int
    requests: int
    storage_bytes: int
    dollars_per_month: float
    dollars_spent: float


@dataclass(frozen=True)
class Prices:
    scans_per_day: float
    million_requests: float
    gb_month: float
    core_hour: float


@dataclass(frozen=True)
class FileCount:
    time: datetime
    files: int
    compaction: bool


@dataclass(frozen=True)
class TableSavings(Work):
    table: str
    files: int
    estimates: Estimates
    timeline: list[FileCount]
    notes: list[str]


@dataclass(frozen=True)
class Savings(Work):
    since: datetime
    estimates: Estimates
    prices: Prices
    tables: list[TableSavings]
    failures: list[Failure]

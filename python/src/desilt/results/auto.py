"""The result of `auto`."""

from dataclasses import dataclass, field
from datetime import datetime

from desilt.results.maintenance import PlannedTask, Requests


@dataclass(frozen=True)
class Work:
    files_removed: int
    files_added: int
    bytes_removed: int
    bytes_added: int
    files_analyzed: int
    files_deleted: int
    bytes_deleted: int
    snapshots_expired: int
    checkpoints: int


@dataclass(frozen=True)
class RankedTask(PlannedTask):
    score: float


@dataclass(frozen=True)
class Decision:
    """What was done about a table, or not done, and why."""

    time: datetime
    table: str
    action: str
    outcome: str
    reason: str
    work: Work | None
    order: str | None
    tasks: list[RankedTask] = field(repr=False)
    notes: list[str]
    retry: datetime | None


@dataclass(frozen=True)
class Cycle(Work):
    cycles: int
    tables: int
    dry_run: bool
    decisions: list[Decision]
    requests: Requests | None

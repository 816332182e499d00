"""The results of the commands that change a table. In a dry run they say what would be done."""

from dataclasses import dataclass, field
from typing import Any

from desilt.results._decode import key
from desilt.results.diagnosis import Diagnosis
from desilt.results.health import Health


@dataclass(frozen=True)
class Requests:
    """What a command sent to object stores."""

    get: int
    head: int
    list: int
    put: int
    delete: int
    failed: int


@dataclass(frozen=True)
class Target:
    size: int
    reason: str


@dataclass(frozen=True)
class PlannedTask:
    partition: str
    files: int
    bytes: int
    outputs: int
    reason: str


@dataclass(frozen=True)
class OrderEffect:
    """The share of the bytes that a search for one value reads, before and after an ordering."""

    column: str
    before: float
    after: float


@dataclass(frozen=True)
class Compaction:
    table: str
    version: str | None
    commits: int
    files_removed: int
    files_added: int
    bytes_removed: int
    bytes_added: int
    rows: int
    target: Target
    order: str | None
    chosen_orders: list[str]
    checkpointed: bool
    tasks_lost: int
    tasks_failed: int
    tasks_done_before: int
    tasks_missing: list[int]
    notes: list[str]
    warnings: list[str]
    dry_run: bool
    tasks: list[PlannedTask] = field(repr=False)
    lookups: list[OrderEffect] = field(repr=False)
    seconds: float
    requests: Requests | None


@dataclass(frozen=True)
class Plan(Compaction):
    """A written plan, whose tasks are numbered from 0 to `task_count` - 1."""

    format: str
    task_count: int
    id: str = key("plan")


@dataclass(frozen=True)
class TaskReport:
    """The files that some tasks wrote. Only `commit` needs to look inside."""

    plan: str
    tasks: list[dict[str, Any]] = field(repr=False)


@dataclass(frozen=True)
class Undo:
    table: str
    version: str | None
    undone: list[str]
    files_restored: int
    bytes_restored: int
    files_removed: int
    bytes_removed: int
    notes: list[str]
    dry_run: bool
    requests: Requests | None


@dataclass(frozen=True)
class Vacuum:
    table: str
    files_deleted: int
    bytes_deleted: int
    log_files_deleted: int
    files_failed: int
    snapshots_expired: int
    unknown_files: int
    unknown_bytes: int
    unknown_examples: list[str]
    retention_seconds: float
    notes: list[str]
    dry_run: bool
    files: list[str] = field(repr=False)
    requests: Requests | None


@dataclass(frozen=True)
class Analysis:
    table: str
    version: str | None
    files_analyzed: int
    bytes_analyzed: int
    files_changed: int
    notes: list[str]
    dry_run: bool
    requests: Requests | None


@dataclass(frozen=True)
class Column:
    name: str
    type: str


@dataclass(frozen=True)
class Ingestion:
    table: str
    version: str | None
    commits: int
    files_read: int
    bytes_read: int
    files_added: int
    bytes_added: int
    rows: int
    created: bool
    columns_added: list[Column]
    rejected: int
    rejects: list[str]
    waiting: list[str]
    changed: list[str]
    ignored: list[str]
    files_moved: int
    uncommitted: int
    files_compacted: int
    warnings: list[str]
    dry_run: bool
    sources: list[str] = field(repr=False)
    seconds: float
    requests: Requests | None


@dataclass(frozen=True)
class Demo:
    table: str
    before: Health
    why: Diagnosis
    compact: Compaction
    after: Health | None

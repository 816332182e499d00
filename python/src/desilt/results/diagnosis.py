"""The results of `why` and `predict`."""

from dataclasses import dataclass
from datetime import datetime

from desilt.results._decode import key


@dataclass(frozen=True)
class Remedy:
    """A change to a writer, and the files that it would leave."""

    name: str
    title: str
    language: str
    code: str
    sql: str | None
    files_per_write: int
    files_per_day: float | None
    trade_off: str


@dataclass(frozen=True)
class Cause:
    kind: str
    share: float
    writer: str
    evidence: str
    remedy: str
    remedies: list[Remedy]


@dataclass(frozen=True)
class Pace:
    tasks: float
    partitions: float
    files_per_write: float
    writes_per_day: float | None
    files_per_day: float | None


@dataclass(frozen=True)
class Writer(Pace):
    name: str
    operation: str
    engine: str | None
    id: str | None
    job: str | None
    inferred: bool
    writes: int
    last_write: datetime
    stopped: bool
    improvement: str | None
    small_files: int
    share: float
    average_bytes: int


@dataclass(frozen=True)
class SparkWrite:
    """A write in an event log, and what adaptive execution did before it."""

    execution: int
    description: str
    target: str | None
    query: str | None
    files: int | None
    rows: int
    bytes: int
    shuffle_bytes: int
    coalesced: bool
    fine: bool
    setting: str
    reason: str
    partitions: int = key("from")
    tasks: int = key("to")


@dataclass(frozen=True)
class Diagnosis:
    """The causes of a table's small files, largest first."""

    table: str
    verdict: str
    files: int
    small_files: int
    commits: int
    coverage: float
    causes: list[Cause]
    writers: list[Writer]
    notes: list[str]
    spark_writes: list[SparkWrite]


@dataclass(frozen=True)
class Shuffle:
    target_bytes: int
    setting: str
    reason: str
    partitions: int = key("from")
    tasks: int = key("to")


@dataclass(frozen=True)
class Prediction(Pace):
    """The most files that a job leaves, and how to leave fewer."""

    average_bytes: int | None
    target_bytes: int
    advisory_bytes: int
    shuffle: Shuffle | None
    remedies: list[Remedy]
    notes: list[str]

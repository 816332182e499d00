"""The result of `health`."""

import html
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from desilt.errors import UsageError
from desilt.results.diagnosis import Diagnosis

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Bin:
    from_bytes: int
    files: int
    bytes: int


@dataclass(frozen=True)
class Growth:
    files: float
    bytes: int


@dataclass(frozen=True)
class Outlook:
    files_after: int
    bytes_rewritten: int


@dataclass(frozen=True)
class Figures:
    """What is known alike of a table and of a partition."""

    harm: int
    files: int
    bytes: int
    average_bytes: int
    median_bytes: int
    small_files: int
    needless_files: int
    histogram: list[Bin] = field(repr=False)
    deleted_share: float
    growth_per_day: Growth
    vacuum_bytes: int | None
    compaction: Outlook


@dataclass(frozen=True)
class PartitionHealth(Figures):
    values: dict[str, str | None]


@dataclass(frozen=True)
class Alert:
    kind: str
    message: str


@dataclass(frozen=True)
class ReadCost:
    tasks: int
    lists: int
    gets: int


@dataclass(frozen=True)
class Reads:
    cores: int
    now: ReadCost
    after: ReadCost


@dataclass(frozen=True)
class Limit:
    of: str
    limit: int
    used: int
    headroom: int
    after_compaction: int
    runs_out: str | None
    estimated: bool


@dataclass(frozen=True)
class DirectLake:
    capacity: str
    limits: list[Limit]


@dataclass(frozen=True)
class Lookup:
    column: str
    file_share: float
    row_group_share: float | None
    files_without_stats: int


@dataclass(frozen=True)
class FilteredColumn:
    column: str
    reads: int


@dataclass(frozen=True)
class LayoutAdvice:
    """The order in which the queries would read least, and their share of the bytes read."""

    reads: int
    filters: list[FilteredColumn]
    cluster_by: list[str]
    before: float
    after: float
    command: str | None


@dataclass(frozen=True)
class TableHealth(Figures):
    table: str
    format: str
    version: str | None
    partition_columns: list[str]
    partition_count: int
    small_bytes_limit: int
    target_bytes: int
    target_reason: str
    delete_files: int
    alerts: list[Alert]
    reads: Reads
    direct_lake: DirectLake | None
    v_order: bool
    lookups: list[Lookup]
    queries: LayoutAdvice | None
    partitions: list[PartitionHealth] = field(repr=False)
    ingest: str | None
    estimates: list[str]
    notes: list[str]
    diagnosis: Diagnosis | None


@dataclass(frozen=True)
class Failure:
    table: str
    error: str


@dataclass(frozen=True)
class Skipped:
    """A view, an empty table or a table of another format, in a catalog."""

    table: str
    reason: str


@dataclass(frozen=True)
class Health:
    """Tables, worst first. A notebook shows this as the report."""

    tables: list[TableHealth]
    failures: list[Failure]
    excluded: list[str]
    skipped: list[Skipped]
    page: str | None = field(repr=False, compare=False)

    def to_pandas(self, partitions: bool = False) -> "pandas.DataFrame":
        """Returns a row for each table, or for each partition. Nested figures get dotted names."""
        import pandas

        if not partitions:
            rows = [
                {"table": table.table, "format": table.format}
                | _cells(table)
                | {"alerts": [alert.kind for alert in table.alerts]}
                for table in self.tables
            ]
        elif any(table.files and not table.partitions for table in self.tables):
            raise UsageError("this result has no partitions; call health with partitions=True")
        else:
            rows = [
                {"table": table.table}
                | {f"values.{name}": value for name, value in partition.values.items()}
                | _cells(partition)
                for table in self.tables
                for partition in table.partitions
            ]
        return pandas.DataFrame(rows)

    def _repr_html_(self) -> str | None:
        if self.page is None:
            return None
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts" title="Desilt health report"'
            f' style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(self.page)}">'
            "</iframe>"
        )


def _cells(record: Any, prefix: str = "") -> dict[str, object]:
    cells: dict[str, object] = {}
    for column in fields(record):
        value = getattr(record, column.name)
        if column.name in ("diagnosis", "direct_lake") or isinstance(value, list | dict):
            continue
        if is_dataclass(value):
            cells |= _cells(value, f"{prefix}{column.name}.")
        else:
            cells[prefix + column.name] = value
    return cells

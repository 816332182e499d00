"""The keyword arguments of the commands. Each is the flag of the same name; None leaves it out."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Literal, TypedDict

Location = str | os.PathLike[str]
Size = int | str
"""Bytes, or text such as "256MB"."""
Duration = timedelta | str
"""A timedelta, or text such as "7d"."""
Names = str | Sequence[str]
Settings = Mapping[str, str | int | bool]


class Access(TypedDict, total=False):
    config: Location | None
    env: Mapping[str, str] | None
    storage_options: Settings | None
    s3_commits: str | None
    folder_commits: bool


class Change(Access, total=False):
    dry_run: bool


class Resources(TypedDict, total=False):
    memory: Size | None
    temp_dir: Location | None


class Selection(TypedDict, total=False):
    where: str | None
    target_size: Size | None
    sort: Names | None
    zorder: Names | None
    codec: str | None
    full: bool
    out: Location | None
    in_place: bool
    no_undo: bool


class Cluster(TypedDict, total=False):
    cores: int | None
    conf: Settings | None


class Remedies(TypedDict, total=False):
    target_size: Size | None
    max_delay: Duration | None


class Health(Access, Cluster, total=False):
    exclude: Names | None
    partitions: bool
    where: str | None
    why: int | None
    html: Location | None
    check: bool
    lookup: Names | None
    queries: Location | Sequence[Location] | None
    capacity: str | None
    deep: bool
    target_size: Size | None
    small_file: Size | None
    large_table: Size | None
    partition_files: int | None
    partitioned_table: Size | None


class Savings(Access, Cluster, total=False):
    since: Duration | None
    html: Location | None
    scans_per_day: float | None
    price_requests: float | None
    price_storage: float | None
    price_compute: float | None


class Why(Access, Remedies, total=False):
    event_log: Location | None
    where: str | None
    history: int | None


class Predict(Cluster, Remedies, total=False):
    tasks: int | None
    partitions: int | None
    partition_by: Names | None
    every: Duration | None
    size: Size | None
    shuffle_size: Size | None
    rows: int | None


class Compact(Change, Selection, Resources, total=False):
    between_merges: bool
    partition_by: Names | None
    cluster_by: Names | None
    overwrites_checked: bool


class Plan(Change, Selection, total=False):
    task_size: Size | None


class Task(Access, Resources, total=False):
    index: int | Sequence[int] | None
    results: Location | None


class SparkCompact(Plan, Resources, total=False):
    pass


class Undo(Change, total=False):
    compaction: int | str | None


class Vacuum(Change, total=False):
    retain: Duration | None
    before: date | str | None
    allow_short_retention: bool
    unknown_files: bool


class Sql(Change, Resources, total=False):
    allow_short_retention: bool
    unknown_files: bool


class Ingest(Change, Resources, total=False):
    partition_by: Names | None
    merge_schema: bool
    drop: Names | None
    type: Mapping[str, str] | None
    rejects: Location | None
    target_size: Size | None
    max_records_per_file: int | None
    codec: str | None
    watch: bool
    every: Duration | None
    batch_size: Size | None
    include: Names | None
    exclude: Names | None
    settle: Duration | None
    changed: Literal["skip", "load"] | None
    source_name: str | None
    format: Literal["json", "csv", "parquet"] | None
    encoding: str | None
    delimiter: str | None
    quote: str | None
    escape: str | None
    records: str | None
    header_line: int | None
    columns: Names | None
    null: Names | None
    totals: Literal["skip", "load"] | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    timezone: str | None
    calendar: Literal["legacy", "proleptic"] | None
    epoch: Literal["s", "ms", "us", "ns"] | None
    coerce: bool


class Auto(Change, Resources, total=False):
    once: bool
    every: Duration | None
    budget: Size | Duration | None
    listen: int | str | None
    metrics_file: Location | None
    include: Names | None
    exclude: Names | None
    skip: Names | None
    in_place: Location | Sequence[Location] | None
    max_small_files: int | None
    settle_after: Duration | None
    where: str | None
    beside_merges: bool


class CompactIfNeeded(Change, Resources, total=False):
    budget: Size | Duration | None
    max_small_files: int | None
    settle_after: Duration | None
    where: str | None

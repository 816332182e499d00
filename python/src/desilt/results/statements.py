"""The results of `sql`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from desilt.results._decode import decoder
from desilt.results.maintenance import Analysis, Compaction, Vacuum


@dataclass(frozen=True)
class Detail:
    table: str
    format: str
    id: str
    location: str
    version: str
    created: datetime | None
    modified: datetime | None
    partition_columns: list[str]
    order: str | None
    files: int
    bytes: int
    properties: dict[str, str]
    features: list[str]


@dataclass(frozen=True)
class Commit:
    version: str
    time: datetime
    operation: str
    engine: str | None
    files_added: int
    files_removed: int
    parameters: dict[str, str]
    metrics: dict[str, str]


@dataclass(frozen=True)
class History:
    """Commits, newest first."""

    table: str
    history: list[Commit]


@dataclass(frozen=True)
class Properties:
    table: str
    properties: dict[str, str]
    version: str | None
    dry_run: bool


@dataclass(frozen=True)
class Layout:
    table: str
    partition_by: list[str]
    order: str | None
    version: str | None
    warnings: list[str]
    dry_run: bool


@dataclass(frozen=True)
class Manifests:
    table: str
    version: str | None
    manifests_rewritten: int
    manifests_added: int
    delete_files_removed: int
    dry_run: bool


Single = Compaction | Vacuum | Analysis | Detail | History | Layout | Manifests | Properties

# A result's kind is that of the first of these keys that it has.
_BY_KEY: dict[str, type[Single]] = {
    "files_removed": Compaction,
    "files_deleted": Vacuum,
    "files_analyzed": Analysis,
    "location": Detail,
    "history": History,
    "manifests_rewritten": Manifests,
    "properties": Properties,
    "partition_by": Layout,
}


@dataclass(frozen=True)
class Step:
    """One statement of a script. USE and SET have no result, and one that failed may have none."""

    line: int
    statement: str
    result: Single | None
    note: str | None


@dataclass(frozen=True)
class Script:
    """What a script's statements did, up to and including the first that failed."""

    statements: list[Step]


Statement = Single | Script


def decode_statement(output: dict[str, Any]) -> Statement:
    if "statements" not in output:
        return _decode_single(output)
    return Script([_decode_step(step) for step in output["statements"]])


def _decode_step(step: dict[str, Any]) -> Step:
    result = _decode_single(step["result"]) if "result" in step else None
    return Step(step["line"], step["statement"], result, step.get("note"))


def _decode_single(output: dict[str, Any]) -> Single:
    kind = next(kind for key, kind in _BY_KEY.items() if key in output)
    return decoder(kind)(output)

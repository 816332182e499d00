"""Lets a command take the names of a Spark session."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from desilt._binary import log
from desilt.errors import UsageError
from desilt.options import Location
from desilt.spark._names import IDENTIFIER, catalog_variables, locate, quote_name, session_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# These may match more than a script's tables, which costs only a question to Spark.
NAME = r"((?:\w+|`\w+`)(?:\.(?:\w+|`\w+`))*)"
TABLE_IN_SQL = re.compile(rf"\b(?:OPTIMIZE|VACUUM|TABLE|DETAIL|HISTORY)\s+(?={NAME})", re.I)
USE_IN_SQL = re.compile(
    rf"\b(?:USE(?:\s+(?:CATALOG|SCHEMA|DATABASE|NAMESPACE))?|SET\s+CATALOG)\s+{NAME}", re.I
)
CALL_IN_SQL = re.compile(
    r"""\bCALL\s+(?:(\w+)\.)?system\.\w+\s*\((?:[^;]*?\btable\s*=>)?\s*['"]([\w.]+)['"]""", re.I
)
# A pattern fits a whole name, its schema, or its last parts.
AFFIXES = [("", ""), ("", ".*"), ("*.", ""), ("*.", ".*")]


class SessionNames:
    """Gathers what the program must be told so that it finds the tables that the session would."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.locations: dict[str, str] = {}
        self.variables: dict[str, str] = {}

    def translate(
        self, command: str, arguments: Sequence[Location], options: Mapping[str, Any], stdin: str
    ) -> tuple[Sequence[Location], dict[str, Any]]:
        """Returns the arguments and the options with which to run a command."""
        given = dict(options)
        match command:
            case "sql":
                self.add_script(stdin)
            case "ingest":
                self.add_new_table(arguments[1])
            case "task" | "commit":
                self.add_every_catalog()  # The table's name is in the plan file.
            case "health" | "auto" | "savings":
                arguments = [name for root in arguments for name in self.add_root(root)]
            case _ if arguments:
                self.add_table(arguments[0])
        for option in ("include", "exclude"):
            if command != "ingest" and given.get(option):
                given[option] = self.with_matches(given[option])
        tables = {"DESILT_TABLES": json.dumps(self.locations)}
        given["env"] = self.variables | tables | dict(options.get("env") or {})
        return arguments, given

    def add_table(self, name: Location) -> bool:
        """Returns whether the session has such a table, or a catalog that the name starts with."""
        if not isinstance(name, str) or not IDENTIFIER.fullmatch(name):
            return False
        found = locate(self.spark, name)
        if found is None:
            return self.add_catalog(name.partition(".")[0])
        self.locations[name.lower()] = found[0]
        self.variables |= found[1]
        return True

    def add_catalog(self, name: str) -> bool:
        variables = catalog_variables(self.spark, name)
        self.variables |= variables
        return bool(variables)

    def add_every_catalog(self) -> None:
        for key in list(session_settings(self.spark)):
            if match := re.fullmatch(r"spark\.sql\.catalog\.(\w+)", key):
                self.add_catalog(match[1])

    def add_new_table(self, name: Location) -> None:
        """Keeps a table's name that the session does not know yet from being taken for a folder."""
        if self.add_table(name) or not isinstance(name, str) or not IDENTIFIER.fullmatch(name):
            return
        catalog = self.spark.catalog.currentCatalog()
        if name.count(".") == 1 and self.add_catalog(catalog):
            self.locations[name.lower()] = f"{catalog}.{name}"
        elif not os.path.exists(name):
            raise UsageError(
                f"Spark has no table {name}; create it first, or write ./{name} for a folder"
            )

    def add_root(self, root: Location) -> list[Location]:
        """Returns the root or, if only Spark can list it, the names of its tables."""
        if self.add_table(root) or not isinstance(root, str) or not IDENTIFIER.fullmatch(root):
            return [root]
        if root == self.spark.catalog.currentCatalog():
            schemas = [row[0] for row in self.spark.sql("SHOW NAMESPACES").collect()]
        elif self.spark.catalog.databaseExists(quote_name(root)):
            schemas = [root]
        else:
            return [root]
        tables: list[Location] = [name for schema in schemas for name in self._add_schema(schema)]
        if not tables:
            raise UsageError(f"Spark has no table in {root}")
        return tables

    def _add_schema(self, schema: str) -> Iterable[str]:
        for row in self.spark.sql(f"SHOW TABLES IN {quote_name(schema)}").collect():
            if row.isTemporary:
                continue
            name = f"{schema}.{row.tableName}"
            try:
                if self.add_table(name):
                    yield name
                else:
                    log.warning("skipped %s, which Spark cannot describe", name)
            except UsageError as reason:
                log.warning("skipped: %s", reason)

    def add_script(self, script: str) -> None:
        script = script.replace("`", "")
        used = USE_IN_SQL.findall(script)
        prefixes = ["", *(f"{name}." for name in used)]
        prefixes += [
            f"{catalog}.{schema}." for catalog, schema in zip(used, used[1:], strict=False)
        ]
        names = TABLE_IN_SQL.findall(script)
        for catalog, name in CALL_IN_SQL.findall(script):
            names.append(f"{catalog}.{name.removeprefix(catalog + '.')}" if catalog else name)
        for name in {prefix + name for prefix in prefixes for name in names}:
            self.add_table(name)

    def with_matches(self, patterns: str | Iterable[str]) -> list[str]:
        """Adds the names that fit the patterns, since the program sees only their folders."""
        given = [patterns] if isinstance(patterns, str) else list(patterns)
        globs = [f"{before}{text}{after}".lower() for text in given for before, after in AFFIXES]
        return given + [n for n in self.locations if any(fnmatchcase(n, glob) for glob in globs)]

    def refresh(self) -> None:
        """Makes Spark forget the lists of files that it has cached."""
        for name in self.locations:
            if self.spark.catalog.tableExists(quote_name(name)):
                self.spark.catalog.refreshTable(quote_name(name))

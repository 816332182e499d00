"""Lets a command take the names of a Spark session."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from desilt._binary import log
from desilt.errors import UsageError
from desilt.options import Location
from desilt.spark._describe import describe
from desilt.spark._jvm import summarize
from desilt.spark._names import (
    as_variables,
    catalogs_of,
    direct_properties,
    iceberg_properties,
    is_name,
    quote_name,
)
from desilt.spark._server import CatalogServer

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


class SessionNames:
    """Gathers what the program must be told so that it finds the tables that the session would.

    The program talks to Iceberg's and Unity's catalogs itself. Of all others it asks the
    session, which answers until the `with` block ends.
    """

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.full_names: dict[str, str] = {}
        self.tables: set[tuple[str, ...]] = set()
        self.direct: dict[str, str] = {}
        self.served: set[str] = set()
        self.server: CatalogServer | None = None

    def __enter__(self) -> SessionNames:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.server:
            self.server.stop()

    @cached_property
    def catalogs(self) -> set[str]:
        return catalogs_of(self.spark)

    def with_env(self, options: Mapping[str, Any]) -> Any:
        """Returns the options of a command that is to know the names added so far."""
        variables = dict(self.direct)
        if self.full_names:
            variables["DESILT_TABLES"] = json.dumps(self.full_names)
        for catalog in self.served:
            self.server = self.server or CatalogServer(self.spark)
            variables |= as_variables(catalog, self.server.properties)
        return {**options, "env": variables | dict(options.get("env") or {})}

    def executor_env(self, table_format: str) -> dict[str, str]:
        """Executors cannot ask the session. They find other tables by the folder in the plan."""
        variables = dict(self.direct)
        if table_format == "iceberg":
            for catalog in self.served:
                variables |= as_variables(catalog, iceberg_properties(self.spark, catalog))
        return variables

    def add_arguments(
        self, command: str, arguments: Sequence[Location], options: Mapping[str, Any], stdin: str
    ) -> None:
        match command:
            case "sql":
                self.add_script(stdin)
            case "ingest":
                self.add_new_table(arguments[1])
            case "task" | "commit":  # The table's name is in the plan file.
                for catalog in self.catalogs:
                    self.add_catalog(catalog)
            case "health" | "auto" | "savings":
                in_place = options.get("in_place") or []
                folders = in_place if isinstance(in_place, list | tuple) else [in_place]
                for root in [*arguments, *folders]:
                    self.add_root(root)
            case _ if arguments:
                self.add_name(arguments[0])

    def add_table(self, name: Location) -> bool:
        """Returns whether the session has such a table."""
        from pyspark.errors import AnalysisException

        if not is_name(name):
            return False
        try:
            found = describe(self.spark, name.split("."))
        except AnalysisException:
            return False
        if found is None:
            return False
        if "Location" not in found.details:
            raise UsageError(f"{name} has no files of its own; name a table, not a view")
        self.tables.add(tuple(name.split(".")))
        self._add_alias(name, found.full_name)
        return True

    def _add_alias(self, name: str, full_name: str) -> None:
        self.full_names[name.lower()] = full_name
        self.add_catalog(full_name.partition(".")[0])

    def add_catalog(self, name: str) -> None:
        properties = direct_properties(self.spark, name)
        if properties is None:
            self.served.add(name)
        else:
            self.direct |= as_variables(name, properties)

    def add_name(self, name: Location) -> bool:
        """Returns whether the session has such a table, or a catalog that the name starts with."""
        if self.add_table(name):
            return True
        first = str(name).partition(".")[0]
        if not is_name(name) or first not in self.catalogs:
            return False
        self.add_catalog(first)
        return True

    def add_root(self, root: Location) -> None:
        """Adds a schema of the current catalog too."""
        if not is_name(root) or self.add_name(root):
            return
        if self.spark.catalog.databaseExists(quote_name(root.split("."))):
            self._add_alias(root, f"{self.spark.catalog.currentCatalog()}.{root}")

    def add_new_table(self, name: Location) -> None:
        """Keeps a table's name that the session does not know yet from being taken for a folder."""
        if not is_name(name) or self.add_name(name):
            return
        catalog = self.spark.catalog.currentCatalog()
        if name.count(".") == 1 and direct_properties(self.spark, catalog):
            self._add_alias(name, f"{catalog}.{name}")
        elif not os.path.exists(name):
            raise UsageError(
                f"Spark has no table {name}; create it first, or write ./{name} for a folder"
            )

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
            self.add_name(name)

    def refresh(self) -> None:
        """Makes Spark forget the lists of files that it has cached."""
        described = self.server.described if self.server else set()
        for name in self.tables | described:
            try:
                self.spark.catalog.refreshTable(quote_name(name))
            except Exception as error:  # It must not hide the command's own result.
                log.warning("Spark did not refresh %s: %s", ".".join(name), summarize(error))

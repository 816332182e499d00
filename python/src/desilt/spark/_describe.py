"""Asks a Spark session what its catalogs hold. The program decides what follows from that."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from desilt.spark._jvm import is_connect
from desilt.spark._names import ICEBERG, iceberg_properties, implementation_of, quote_name

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Rows = list[tuple[str, str]]


@dataclass(frozen=True)
class Description:
    details: dict[str, str]
    """Empty for a temporary view."""
    partition_keys: list[str]

    @property
    def full_name(self) -> str:
        parts = [self.details.get(label, "") for label in ("Catalog", "Database", "Table")]
        return self.details.get("Name", ".".join(parts)).replace("`", "")

    @property
    def provider(self) -> str:
        return self.details.get("Provider", "").lower()

    @property
    def is_iceberg(self) -> bool:
        # A session catalog without Iceberg support shows such a table only by its parameter.
        in_metastore = "table_type=iceberg" in self.details.get("Table Properties", "").lower()
        return self.provider == "iceberg" or in_metastore


def describe(spark: SparkSession, name: list[str]) -> Description | None:
    """Returns None if the session has no such table."""
    if not spark.catalog.tableExists(quote_name(name)):  # Spark would log a failed query.
        return None
    rows = _pairs(spark, f"DESCRIBE EXTENDED {quote_name(name)}")
    keys = [label for label, _ in _section(rows, "# Partition Information")]
    return Description(
        details=dict(_section(rows, "# Detailed Table Information")),
        partition_keys=[key for key in keys if key != "# col_name"],
    )


def _pairs(spark: SparkSession, statement: str) -> Rows:
    return [(row[0], row[1]) for row in spark.sql(statement).collect()]


def _section(rows: Rows, heading: str) -> Rows:
    """Returns the rows from a heading to the next blank one."""
    labels = [label for label, _ in rows]
    if heading not in labels:
        return []
    return list(takewhile(lambda row: row[0], rows[labels.index(heading) + 1 :]))


def table(spark: SparkSession, name: list[str]) -> dict[str, Any] | None:
    found = describe(spark, name)
    if found is None:
        return None
    details = found.details
    facts: dict[str, Any] = {"type": details.get("Type"), "location": details.get("Location")}
    if found.is_iceberg:
        return facts | {"iceberg": iceberg_properties(spark, name[0])}
    # Spark hides the parameters in which a metastore has these two.
    parameters = {
        "spark.sql.sources.provider": found.provider,
        "spark.sql.partitionProvider": details.get("Partition Provider", ""),
    }
    if found.provider != "delta":
        parameters |= _pairs(spark, f"SHOW TBLPROPERTIES {quote_name(name)}")
    return facts | {
        "input_format": details.get("InputFormat"),
        "buckets": int(details.get("Num Buckets", 0)),
        "partition_keys": found.partition_keys,
        "parameters": parameters,
    }


def partitions(spark: SparkSession, name: list[str]) -> list[dict[str, Any]] | None:
    found = describe(spark, name)
    if found is None:
        return None
    if name[0] == "spark_catalog" and not is_connect(spark):
        return _partitions_at_once(spark, name, found.partition_keys)
    return _partitions_one_by_one(spark, name, found.partition_keys)


def _partitions_at_once(spark: Any, name: list[str], keys: list[str]) -> list[dict[str, Any]]:
    state = spark._jsparkSession.sessionState()
    identifier = state.sqlParser().parseTableIdentifier(quote_name(name[1:]))
    remaining = (
        state.catalog().listPartitions(identifier, spark._jvm.scala.Option.empty()).iterator()
    )
    path = spark._jvm.org.apache.hadoop.fs.Path
    listed = []
    while remaining.hasNext():
        partition = remaining.next()
        spec = partition.spec()
        values = [spec.apply(key) for key in keys]
        listed.append({"values": values, "location": path(partition.location()).toString()})
    return listed


def _partitions_one_by_one(
    spark: SparkSession, name: list[str], keys: list[str]
) -> list[dict[str, Any]]:
    """Takes a query for each partition, since no statement shows all their locations."""
    listed = []
    for (text,) in spark.sql(f"SHOW PARTITIONS {quote_name(name)}").collect():
        values = [unquote(level.partition("=")[2]) for level in text.split("/")]
        pairs = zip(keys, values, strict=True)
        spec = ", ".join(f"{quote_name([key])} = {_literal(value)}" for key, value in pairs)
        rows = _pairs(spark, f"DESCRIBE EXTENDED {quote_name(name)} PARTITION ({spec})")
        details = dict(_section(rows, "# Detailed Partition Information"))
        listed.append({"values": values, "location": details["Location"]})
    return listed


def _literal(value: str) -> str:
    if value == "__HIVE_DEFAULT_PARTITION__":
        return "NULL"
    # Spark would take ${...} for one of its variables.
    escaped = value.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024")
    return f"'{escaped}'"


def namespace(spark: SparkSession, name: list[str]) -> dict[str, Any] | None:
    """Lists what lies directly in a catalog, or in one of its namespaces."""
    quoted = quote_name(name)
    is_catalog = len(name) == 1
    if not is_catalog and not spark.catalog.databaseExists(quoted):
        return None
    listing: dict[str, Any] = {}
    if not is_catalog:
        rows = spark.sql(f"SHOW TABLES IN {quoted}").collect()
        listing["tables"] = [row.tableName for row in rows if not row.isTemporary]
    # Other catalogs have one level, and some fail if they are asked for more.
    if is_catalog or implementation_of(spark, name[0]) == ICEBERG:
        children = spark.sql(f"SHOW NAMESPACES IN {quoted}").collect()
        listing["namespaces"] = [_split(row[0]) for row in children]
    return listing


def _split(name: str) -> list[str]:
    parts = re.findall(r"`((?:[^`]|``)*)`|([^.]+)", name)
    return [bare or quoted.replace("``", "`") for quoted, bare in parts]

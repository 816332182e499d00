"""Translates a table's name in a Spark session into what the program understands."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from desilt.errors import UsageError
from desilt.options import Location
from desilt.spark._jvm import hadoop_conf

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

IDENTIFIER = re.compile(r"\w+(\.\w+)*", re.ASCII)
ICEBERG = "org.apache.iceberg.spark.SparkCatalog"
UNITY = "io.unitycatalog.spark.UCSingleCatalog"
KINDS = {"RESTCatalog": "rest", "GlueCatalog": "glue", "HiveCatalog": "hive", "JdbcCatalog": "jdbc"}


def locate(spark: SparkSession, table: Location) -> tuple[str, dict[str, str]] | None:
    """For a table that Spark knows, returns its location or name, and its catalog's variables."""
    if not isinstance(table, str) or not IDENTIFIER.fullmatch(table):
        return None
    details = _describe(spark, table)
    if details is None:
        return None
    in_catalog = f"{details.get('Catalog')}.{details.get('Database')}.{details.get('Table')}"
    name = details.get("Name", in_catalog).replace("`", "")
    catalog = name.partition(".")[0]
    if _implementation(spark, catalog) == UNITY:
        # Only Unity Catalog knows whether it manages the table, and it lends the credentials.
        return name, catalog_variables(spark, catalog)
    # A session catalog without Iceberg support shows such a table only by its parameter.
    in_metastore = "table_type=iceberg" in details.get("Table Properties", "").lower()
    if details.get("Provider", "").lower() != "iceberg" and not in_metastore:
        if "Location" not in details:
            raise UsageError(f"{table} has no files of its own; name a table, not a view")
        return details["Location"], {}
    # A commit must go through the catalog, whatever the table's location holds.
    properties = _catalog_properties(spark, catalog)
    if properties["type"] == "hadoop":
        return details["Location"], {}
    return name, _as_variables(catalog, properties)


def catalog_variables(spark: SparkSession, catalog: str) -> dict[str, str]:
    """Configures one of the session's catalogs for the program, if that can talk to it."""
    implementation = _implementation(spark, catalog)
    if implementation not in (ICEBERG, UNITY):
        return {}
    properties = _catalog_properties(spark, catalog)
    if implementation == UNITY:
        properties["type"] = "unity"
    return {} if properties["type"] == "hadoop" else _as_variables(catalog, properties)


def _implementation(spark: SparkSession, catalog: str) -> str | None:
    return spark.conf.get(f"spark.sql.catalog.{catalog}", None)


def _as_variables(catalog: str, properties: dict[str, str]) -> dict[str, str]:
    return {_variable_name(catalog, key): value for key, value in properties.items()}


def quote_name(name: str) -> str:
    return ".".join(f"`{part}`" for part in name.split("."))


def _variable_name(catalog: str, key: str) -> str:
    """Returns the environment variable in which PyIceberg looks for a catalog's property."""
    key = key.replace(".", "__").replace("-", "_")
    return f"PYICEBERG_CATALOG__{catalog}__{key}".upper()


def inherited_catalogs() -> dict[str, str]:
    """Returns the driver's catalog variables, which executors need too."""
    prefix = "PYICEBERG_CATALOG__"
    return {key: value for key, value in os.environ.items() if key.upper().startswith(prefix)}


def _describe(spark: SparkSession, name: str) -> dict[str, str] | None:
    from pyspark.errors import AnalysisException

    quoted = quote_name(name)
    try:
        if not spark.catalog.tableExists(quoted):  # Spark would log the failed query as an error.
            return None
        rows = [tuple(row[:2]) for row in spark.sql(f"DESCRIBE EXTENDED {quoted}").collect()]
    except AnalysisException:
        return None
    # The rows above this heading are columns, which may have any name.
    heading = "# Detailed Table Information"
    labels = [label for label, _ in rows]
    if heading not in labels:
        return {}
    return dict(rows[labels.index(heading) :])


def session_settings(spark: Any) -> Any:
    return spark._jvm.scala.collection.JavaConverters.mapAsJavaMap(spark.conf._jconf.getAll())


def _catalog_properties(spark: Any, catalog: str) -> dict[str, str]:
    prefix = f"spark.sql.catalog.{catalog}."
    settings = session_settings(spark)
    properties = {
        key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)
    }
    implementation = properties.pop("catalog-impl", "").rpartition(".")[2]
    kind = KINDS.get(implementation, implementation) or properties.get("type", "hive").lower()
    if kind == "jdbc":
        return properties | {"type": "sql", "uri": _sql_uri(properties)}
    if kind == "hive" and "uri" not in properties:
        properties["uri"] = hadoop_conf(spark).get("hive.metastore.uris", "")
    return properties | {"type": kind}


def _sql_uri(properties: dict[str, str]) -> str:
    """Turns a JDBC URL into SQLAlchemy's form."""
    driver, _, rest = properties["uri"].removeprefix("jdbc:").partition(":")
    if driver == "sqlite":
        return f"sqlite:///{rest.removeprefix('file:')}"
    user = quote(properties.pop("jdbc.user", ""), safe="")
    password = quote(properties.pop("jdbc.password", ""), safe="")
    login = f"{user}:{password}@" if user else ""
    return f"{driver}://{login}{rest.removeprefix('//')}"

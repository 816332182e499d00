"""Translates the catalogs of a Spark session into the program's configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeGuard
from urllib.parse import quote

from desilt.spark._jvm import hadoop_conf

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

IDENTIFIER = re.compile(r"\w+(\.\w+)*", re.ASCII)
ICEBERG = "org.apache.iceberg.spark.SparkCatalog"
UNITY = "io.unitycatalog.spark.UCSingleCatalog"
KINDS = {"RESTCatalog": "rest", "GlueCatalog": "glue", "HiveCatalog": "hive", "JdbcCatalog": "jdbc"}


def is_name(table: object) -> TypeGuard[str]:
    return isinstance(table, str) and IDENTIFIER.fullmatch(table) is not None


def quote_name(parts: Iterable[str]) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def implementation_of(spark: SparkSession, catalog: str) -> str | None:
    return spark.conf.get(f"spark.sql.catalog.{catalog}", None)


def catalogs_of(spark: SparkSession) -> set[str]:
    """Spark lists only the catalogs that it has used, and Databricks configures none of its own."""
    listed = {row[0] for row in spark.sql("SHOW CATALOGS").collect()}
    matches = (re.fullmatch(r"spark\.sql\.catalog\.(\w+)", key) for key in _settings(spark))
    return listed | {match[1] for match in matches if match}


def direct_properties(spark: SparkSession, catalog: str) -> dict[str, str] | None:
    """Returns the configuration of a catalog that the program can talk to without the session."""
    implementation = implementation_of(spark, catalog)
    if implementation == UNITY:
        return _own_settings(spark, catalog) | {"type": "unity"}
    if implementation != ICEBERG:
        return None
    properties = iceberg_properties(spark, catalog)
    return None if properties["type"] == "hadoop" else properties


def as_variables(catalog: str, properties: dict[str, str]) -> dict[str, str]:
    return {_variable_name(catalog, key): value for key, value in properties.items()}


def _variable_name(catalog: str, key: str) -> str:
    """Returns the environment variable in which PyIceberg looks for a catalog's property."""
    key = key.replace(".", "__").replace("-", "_")
    return f"PYICEBERG_CATALOG__{catalog}__{key}".upper()


def inherited_catalogs() -> dict[str, str]:
    """Returns the driver's catalog variables, which executors need too."""
    prefix = "PYICEBERG_CATALOG__"
    return {key: value for key, value in os.environ.items() if key.upper().startswith(prefix)}


def _settings(spark: Any) -> Any:
    if hasattr(type(spark.conf), "getAll"):  # Spark 4
        return spark.conf.getAll
    return spark._jvm.scala.collection.JavaConverters.mapAsJavaMap(spark.conf._jconf.getAll())


def _own_settings(spark: SparkSession, catalog: str) -> dict[str, str]:
    prefix = f"spark.sql.catalog.{catalog}."
    settings = _settings(spark)
    return {key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)}


def iceberg_properties(spark: SparkSession, catalog: str) -> dict[str, str]:
    """Returns the configuration of the catalog that takes the commits of its Iceberg tables."""
    properties = _own_settings(spark, catalog)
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

"""Folders that pandas writes, and what other engines read in them."""

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from support.rows import bag

SORTED = pytest.mark.parametrize("order", [[], ["--sort", "id DESC"]], ids=["plain", "sorted"])


def cities(first, count):
    names = [f"city {n}" for n in range(first, first + count)]
    return pd.DataFrame({"id": range(first, first + count), "city": pd.Categorical(names, names)})


def read_with_both_engines(path):
    with open(path, "rb") as file:
        return [pd.read_parquet(path), fastparquet.ParquetFile(file).to_pandas()]


def read_by_each(folder):
    return [
        bag(pq.read_table(folder).to_pylist()),
        bag(pd.read_parquet(folder).to_dict("records")),
        bag(pl.read_parquet(folder).to_dicts()),
        duckdb.sql(f"from '{folder}/*/*.parquet' order by id").fetchall(),
    ]

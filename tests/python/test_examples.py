"""Runs the examples of the Python and Spark pages, in order."""

import re
from pathlib import Path

import pytest
from support.faults import fragment
from support.subjects import DeltaSubject

DOCS = Path(__file__).resolve().parents[2] / "docs"


def run_examples(page, **names):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.S)
    assert examples
    for example in examples:
        exec(example, names)


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = DeltaSubject(tmp_path / "lake" / "sales")
    expected = fragment(table)
    yield table
    assert table.rows() == expected and len(table.live_files()) == 2


def test_the_python_page(sales):
    run_examples("python.md")


def test_the_spark_page(sales, session, tmp_path):
    df = session.range(0, 100, 1, 2).selectExpr("id", "id % 3 as sale_date", "id % 7 as store")
    run_examples("spark.md", spark=session, df=df, path=str(tmp_path / "written"))
    assert len(list(tmp_path.glob("written/*/*.parquet"))) == 3

"""A nightly file of statements runs as it is."""

import desilt as package
import pytest
from support.faults import fragment
from support.iceberg import IcebergSubject

NIGHTLY = """-- Nightly upkeep; don't edit by hand.
SET spark.sql.shuffle.partitions = 8;
USE db;
OPTIMIZE {table};  /* merges; never sorts */
VACUUM {table};
ALTER TABLE {table} SET TBLPROPERTIES ('desilt.auto' = 'false');
"""


@pytest.fixture
def subject(tmp_path):
    return IcebergSubject(tmp_path)


def test_a_script_that_starts_with_a_comment_is_an_argument(desilt, subject):
    rows = fragment(subject)
    script = NIGHTLY.format(table=subject.identifier.removeprefix("db."))

    statements = desilt("sql", script, env=subject.env)["statements"]

    assert [step["line"] for step in statements] == [2, 3, 4, 5, 6]
    assert statements[2]["result"]["files_added"] == len(subject.live_files())
    assert subject.load().properties["desilt.auto"] == "false" and subject.rows() == rows


def test_python_gives_what_was_done_before_a_statement_failed(subject):
    fragment(subject)
    never = f"ALTER TABLE {subject.name} SET TBLPROPERTIES (desilt.auto = 'never')"
    script = f"OPTIMIZE {subject.name};\n{never};\nVACUUM {subject.name}"

    with pytest.raises(package.UsageError, match="line 2: cannot set") as failed:
        package.sql(script, env=subject.env)

    optimized, altered = failed.value.result.statements
    assert optimized.result.files_added == len(subject.live_files())
    assert (altered.statement, altered.result) == (never, None)

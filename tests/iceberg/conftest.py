import pytest
from support.iceberg import IcebergSubject, Lake
from support.servers import aws, s3  # noqa: F401


@pytest.fixture(scope="session")
def lake(spark, tmp_path_factory):
    return Lake(spark, tmp_path_factory.mktemp("lake"))


@pytest.fixture
def subject(tmp_path):
    return IcebergSubject(tmp_path / "lake")


@pytest.fixture
def run(desilt, lake):
    """Runs desilt with Spark's catalog configured."""
    return lambda *args, code=0: desilt(*args, code=code, env=lake.env)


@pytest.fixture
def interrupted(desilt, lake, tmp_path):
    """Plans and rewrites now, and returns the function that commits."""

    def begin(table, *flags):
        plan = tmp_path / "plan.jsonl"
        results = tmp_path / "results"
        desilt("plan", table.name, plan, *flags, env=lake.env)
        desilt("task", plan, "--results", results, env=lake.env)
        return lambda code=0: desilt.run("commit", plan, results, code=code, env=lake.env)

    return begin

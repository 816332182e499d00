import pytest
from support.iceberg import Lake
from support.merged import DeltaTarget, IcebergTarget


@pytest.fixture(scope="session")
def merged_lake(spark, tmp_path_factory):
    """It has its own session, in which the catalog's name is free."""
    return Lake(spark.newSession(), tmp_path_factory.mktemp("merged"))


@pytest.fixture
def target(request, spark, tmp_path):
    """A table of the kind that the test is parametrized with: "delta", or an Iceberg version."""
    if request.param == "delta":
        return DeltaTarget(spark, tmp_path / "table")
    return IcebergTarget(request.getfixturevalue("merged_lake"), request.param)

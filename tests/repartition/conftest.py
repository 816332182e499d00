import pytest
from support.iceberg import Lake
from support.servers import s3  # noqa: F401


@pytest.fixture(scope="module")
def lake(spark, tmp_path_factory):
    """It has its own session, in which the catalog's name is free."""
    return Lake(spark.newSession(), tmp_path_factory.mktemp("lake"))

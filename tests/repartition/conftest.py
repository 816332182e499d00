import pytest
from support.iceberg import Lake


@pytest.fixture(scope="module")
def lake(spark, tmp_path_factory):
    return Lake(spark, tmp_path_factory.mktemp("lake"))

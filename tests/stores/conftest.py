import uuid

import pytest
from support.servers import aws, azure, gcs, s3  # noqa: F401


@pytest.fixture(scope="session")
def hdfs(java):
    from support.hdfs import mini_cluster

    with mini_cluster() as cluster:
        yield cluster


@pytest.fixture(params=["s3", "gcs", "azure"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    """A folder of the bucket that no other test uses."""
    return f"t{uuid.uuid4().hex[:8]}"

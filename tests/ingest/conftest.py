import pytest
from support.landing import DeltaLanding, IcebergLanding


@pytest.fixture(params=[DeltaLanding, IcebergLanding], ids=["delta", "iceberg"])
def either(request, desilt, tmp_path):
    return request.param(desilt, tmp_path)


@pytest.fixture
def delta(desilt, tmp_path):
    return DeltaLanding(desilt, tmp_path)


@pytest.fixture
def iceberg(desilt, tmp_path):
    return IcebergLanding(desilt, tmp_path)

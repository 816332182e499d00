import pytest


@pytest.fixture
def session(spark):
    """A session whose settings no other test sees."""
    return spark.newSession()

"""The decision on ownership costs a fixed, small number of requests."""

from urllib.parse import parse_qs, urlparse

from support.iceberg import IcebergSubject, catalog_env, sqlite_properties
from support.proxy import proxy
from support.servers import aws, s3  # noqa: F401


def test_one_compaction_looks_once_and_never_lists_the_history(desilt, s3, tmp_path):  # noqa: F811
    properties = sqlite_properties(tmp_path) | s3.iceberg_properties
    subject = IcebergSubject(tmp_path, properties | {"warehouse": "s3://lake/counted"})
    subject.create([(1, "a", 1)])
    subject.catalog.register_table("db.behind", subject.load().metadata_location)
    subject.append([(2, "a", 2)])

    with proxy(s3) as watched:
        env = catalog_env(subject.properties | {"s3.endpoint": watched.endpoint})
        assert desilt("compact", subject.name, env=env)["files_added"] == 1

    queries = [parse_qs(urlparse(request.path).query) for request in watched.requests]
    listed = [query["prefix"][0] for query in queries if "prefix" in query]
    assert 0 < len(listed) <= 7, listed
    assert not any(prefix.endswith("/metadata/") for prefix in listed)
    behind = desilt.run("compact", "lake.db.behind", code=3, env=subject.env)
    assert "newer than this catalog knows" in behind.stderr

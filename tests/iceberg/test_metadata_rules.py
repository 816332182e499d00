"""Table properties and histories that decide where files go and which may be deleted."""

import json
import re
from pathlib import Path

import pytest
from support.iceberg import local

SHORT = ["--retain", "0s", "--allow-short-retention"]
HASH = r"[01]{4}/[01]{4}/[01]{4}/[01]{8}"


def fill(subject, appends=3, **properties):
    rows = [(n, "ab"[n % 2], n) for n in range(appends + 1)]
    subject.create(rows[:1], **properties)
    for row in rows[1:]:
        subject.append([row])
    return rows


def versions(subject):
    folder = local(subject.load().metadata_location).parent
    return {path.name for path in folder.glob("*.metadata.json")}


@pytest.mark.parametrize("partitioned", ["true", "false"])
@pytest.mark.parametrize("outside", [False, True], ids=["inside", "outside"])
def test_new_files_get_hashed_paths(desilt, subject, tmp_path, partitioned, outside):
    properties = {"write.object-storage.enabled": "true"}
    properties["write.object-storage.partitioned-paths"] = partitioned
    rows = fill(subject, **properties)
    expected = f"{subject.load().location()}/data/{HASH}"
    if outside:
        with subject.load().transaction() as change:
            change.set_properties({"write.data.path": f"file://{tmp_path}/bulk"})
        expected = f"file://{tmp_path}/bulk/{HASH}/{subject.identifier.replace('.', '/')}"
    expected += "/part=[ab]" if partitioned == "true" else ""

    def paths():
        return [task.file.file_path for task in subject.load().scan().plan_files()]

    desilt("compact", subject.name, env=subject.env)
    first = paths()
    assert len({re.fullmatch(f"({expected})/[^/]+", path)[1] for path in first}) == 2

    desilt("compact", subject.name, "--full", env=subject.env)
    desilt("vacuum", subject.name, *SHORT, env=subject.env)
    assert not any(local(path).exists() for path in first)
    assert subject.rows() == rows


@pytest.mark.parametrize("enabled", [True, False])
def test_a_commit_deletes_the_versions_that_leave_the_log_if_asked(desilt, subject, enabled):
    properties = {"write.metadata.previous-versions-max": "2"}
    properties["write.metadata.delete-after-commit.enabled"] = str(enabled)
    rows = fill(subject, **properties)
    before = versions(subject)
    oldest = Path(subject.load().metadata.metadata_log[0].metadata_file).name

    desilt("compact", subject.name, env=subject.env)

    assert before - versions(subject) == ({oldest} if enabled else set())
    assert subject.rows() == rows


def test_the_snapshot_log_stays_in_order_when_our_clock_is_slow(desilt, subject):
    fill(subject)
    # A machine whose clock is an hour ahead has rolled the table back to its current snapshot.
    path = local(subject.load().metadata_location)
    metadata = json.loads(path.read_text())
    metadata["last-updated-ms"] += 3_600_000
    rollback = {"snapshot-id": metadata["current-snapshot-id"]}
    metadata["snapshot-log"].append(rollback | {"timestamp-ms": metadata["last-updated-ms"]})
    path.write_text(json.dumps(metadata))

    assert desilt("compact", subject.name, env=subject.env)["files_added"] == 2

    times = [entry.timestamp_ms for entry in subject.load().metadata.snapshot_log]
    assert times == sorted(times)


def register_as_hadoop_table(subject):
    """Renames the versions to v1, v2 and so on, and returns the newest, which it registers."""
    folder = local(subject.load().metadata_location).parent
    names = {old: f"v{int(old[:5]) + 1}.metadata.json" for old in sorted(versions(subject))}
    for old, new in names.items():
        text = re.sub(
            r"\d{5}-[0-9a-f-]{36}\.metadata\.json",
            lambda found: names[found[0]],
            (folder / old).read_text(),
        )
        (folder / old).rename(folder / new).write_text(text)
    subject.catalog.drop_table(subject.identifier)
    subject.catalog.register_table(subject.identifier, f"file://{folder}/{new}")
    return folder / new


@pytest.mark.parametrize("commits", [1, 4], ids=["still_in_the_log", "gone_from_the_log"])
def test_a_hadoop_table_that_was_registered_is_vacuumed(desilt, subject, commits):
    rows = fill(subject, 6, **{"write.metadata.previous-versions-max": "2"})
    registered = register_as_hadoop_table(subject)
    for n in range(100, 100 + commits):
        rows.append((n, "a", n))
        subject.append(rows[-1:])

    by_path = registered.with_name("v10.metadata.json")
    by_path.write_text(registered.read_text())
    refused = desilt.run("vacuum", subject.name, *SHORT, env=subject.env, code=3)
    assert by_path.name in refused.stderr

    by_path.unlink()
    desilt("vacuum", subject.name, *SHORT, env=subject.env)
    assert "v1.metadata.json" not in versions(subject)
    assert subject.rows() == rows

"""A file is loaded once, whatever is done to it afterwards, and never half written."""

import bz2
import gzip
import json
import os
import random
import shutil
import struct
import subprocess
import zlib

import pytest
from support.landing import lines


def rows(*ids):
    return lines({"id": i} for i in ids)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def move(landing, old, new):
    (landing.source / new).parent.mkdir(parents=True, exist_ok=True)
    (landing.source / old).rename(landing.source / new)


def downgrade_ledger(landing, version=1):
    """Rewrites a ledger of one bucket in an older version, whose entries are shorter."""
    [path] = (landing.table / "_desilt/ingest").iterdir()
    stored = path.read_bytes()
    (length,) = struct.unpack("<I", stored[-8:-4])
    head = json.loads(stored[-12 - length : -12])
    segment = {key: head["segments"][0][key] for key in ("sequence", "entries", "bits")}
    if version == 2:
        segment = head["segments"][0] | {"version": 2}
    entries = b"".join(stored[80 * i :][: 40 + 8 * version] for i in range(segment["entries"]))
    index = struct.pack("<II", segment["entries"], zlib.crc32(entries))
    trailer = json.dumps(head | {"version": version, "segments": [segment]}).encode()
    footer = struct.pack("<II", zlib.crc32(trailer), len(trailer)) + b"DSLG"
    path.write_bytes(entries + index + trailer + footer)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("old", "new", "days"),
    [
        ("day=1/a.json", "day=2/a.json", [1, 2]),
        ("a.json", "day=2/a.json", [2, None]),
        ("a.json", "day=2/a.json.1", [2, None]),
        ("day=1/a.json", "done/day=1/a.json", [1]),
    ],
)
def test_a_path_that_gives_other_values_is_another_file(delta, version, old, new, days):
    delta.drop(old, rows(1))
    delta.ingest()
    if version == 1:
        downgrade_ledger(delta)
    move(delta, old, new)
    delta.ingest("--merge-schema")
    assert delta.arrow().sort_by("day")["day"].to_pylist() == days


def test_a_file_from_a_version_1_ledger_is_followed_once_it_has_been_seen(delta):
    delta.drop("a.json", rows(1))
    delta.drop("day=1/b.json", rows(2))
    delta.ingest()
    downgrade_ledger(delta)
    assert delta.ingest()["rows"] == 0
    assert delta.ingest()["commits"] == 0
    move(delta, "a.json", "a.json.done")
    move(delta, "day=1/b.json", "day=1/other.json")
    assert delta.ingest()["files_moved"] == 2
    assert delta.ids() == [1, 2]


@pytest.mark.parametrize(
    ("name", "rotated"),
    [
        ("app.log", "app.log.1"),
        ("app.log", "app.2024-01-31.log"),
        ("access_log", "access_log.1"),
        ("web/app.log", "web/old/app.log.1"),
    ],
)
def test_a_log_that_grew_and_was_rotated_needs_no_successor(delta, name, rotated):
    log = delta.drop(name, rows(1))
    delta.ingest()
    append(log, rows(2))
    move(delta, name, rotated)
    delta.ingest("--settle", "0s")
    append(log, rows(3))
    delta.ingest("--settle", "0s")
    assert delta.ids() == [1, 2, 3]


@pytest.mark.parametrize(
    ("first", "second", "ids"), [("a.json", "a-2.json", [1, 2]), ("a.log", "a-2.log", [1])]
)
def test_a_later_batch_is_not_taken_for_a_rotation(delta, first, second, ids):
    path = delta.drop(first, rows(1))
    delta.ingest()
    path.unlink()
    delta.drop(second, rows(*ids), age=1000)
    delta.ingest()
    assert delta.ids() == [1, *ids]


def test_a_file_is_followed_through_moves_and_compression(either):
    path = either.drop("a.json", rows(1))
    either.ingest()
    (either.source / "done").mkdir()
    path = path.rename(either.source / "done/other.json")
    assert either.ingest("--dry-run")["files_moved"] == 1
    assert either.ingest()["files_moved"] == 1
    subprocess.run(["gzip", path], check=True)
    assert either.ingest()["rows"] == 0
    path.with_suffix(".json.gz").rename(either.source / "last.gz")
    either.drop("a.json", rows(2))
    either.ingest()
    assert either.ingest()["commits"] == 0
    assert either.ids() == [1, 2]


@pytest.mark.parametrize("version", [2, 3])
def test_a_file_that_is_decompressed_in_place_is_not_loaded_again(delta, version):
    delta.drop("a.json.gz", gzip.compress(rows(1, 2).encode()))
    delta.drop("b.csv.gz", gzip.compress(b"id\n3\n"))
    delta.ingest()
    if version == 2:
        downgrade_ledger(delta, 2)
    subprocess.run(["gunzip", *delta.source.iterdir()], check=True)
    assert delta.ingest()["files_moved"] == 2
    append(delta.source / "a.json", rows(4))
    delta.ingest("--settle", "0s")
    assert delta.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize(("name", "pack"), [("a.json", bytes), ("a.json.bz2", bz2.compress)])
def test_a_file_is_known_by_its_content_when_it_is_unpacked_at_a_later_time(delta, name, pack):
    packed = delta.drop("a.json.gz", gzip.compress(rows(1).encode()))
    delta.drop("b.json.gz", gzip.compress(rows(2).encode()))
    delta.ingest()
    delta.drop(name, pack(rows(1).encode()), age=1000)
    delta.drop("b.json", rows(3))
    packed.unlink()
    (delta.source / "b.json.gz").unlink()
    assert delta.ingest()["files_moved"] == 1
    assert delta.ids() == [1, 2, 3]


@pytest.mark.parametrize("refilled", [[], [3, 4, 5]], ids=["empty", "refilled"])
@pytest.mark.parametrize(
    ("copy", "padding"), [("app.log.old", 0), ("archive/app.log", 0), ("other.json.gz", 4096)]
)
def test_a_truncated_log_is_followed_to_a_telling_name_or_by_its_size(
    delta, copy, padding, refilled
):
    loaded = " " * padding + rows(1)
    log = delta.drop("app.log", loaded)
    delta.ingest()
    content = (loaded + rows(2)).encode()
    delta.drop(copy, gzip.compress(content) if copy.endswith(".gz") else content, age=10)
    log.write_text(rows(*refilled))
    delta.ingest("--settle", "0s")
    append(log, rows(6))
    delta.ingest("--settle", "0s")
    assert delta.ids() == [1, 2, *refilled, 6]


def test_a_file_that_only_starts_like_a_small_truncated_one_is_loaded_whole(delta):
    latest = delta.drop("latest.json", rows(1))
    delta.ingest()
    other = delta.drop("other-host.json", rows(1, 2), age=10)
    os.truncate(latest, 0)
    [warning] = delta.ingest()["warnings"]
    assert str(other) in warning and "gone" in warning
    assert delta.ids() == [1, 1, 2]


def test_the_copy_of_a_log_waits_for_the_truncation(delta):
    log = delta.drop("app.log", rows(1))
    delta.ingest()
    copy = delta.drop("app.log.1", rows(1), age=10)
    assert delta.ingest()["waiting"] == [str(copy)]
    os.truncate(log, 0)
    assert delta.ingest()["files_moved"] == 1
    assert delta.ids() == [1]


def test_different_files_with_equal_bytes_are_all_loaded(delta):
    first = delta.drop("a.json", rows(1))
    delta.ingest()
    shutil.copy2(first, delta.source / "copy.json")
    assert delta.ingest("--exclude", "a.json")["rows"] == 1
    first.unlink()
    delta.drop("later.json", rows(1), age=1000)
    assert delta.ingest()["rows"] == 1
    other = delta.folder / "other"
    other.mkdir()
    shutil.copy2(delta.source / "later.json", other / "b.json")
    assert delta.desilt("ingest", other, delta.table)["rows"] == 1


def test_one_old_name_excuses_only_one_new_file(delta):
    first = delta.drop("a.json", rows(1))
    delta.ingest()
    shutil.copy2(first, delta.source / "b.json")
    first.rename(delta.source / "c.json")
    delta.ingest()
    assert delta.ingest()["commits"] == 0
    assert delta.ids() == [1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_rotated_log_gives_each_line_once(delta, seed):
    chance = random.Random(seed)
    log = delta.source / "app.log"
    written = 0
    for _ in range(8):
        for _ in range(chance.randint(1, 2)):
            append(log, rows(written))
            written += 1
            if chance.random() < 0.5:
                delta.ingest("--settle", "0s", "--batch-size", chance.choice(["1", "1MB"]))
        for old in sorted(delta.source.glob("app.log.*"), reverse=True):
            number = int(old.name.split(".")[2])
            new = old.rename(old.with_name(old.name.replace(str(number), str(number + 1))))
            if new.suffix != ".gz" and chance.random() < 0.7:
                subprocess.run(["gzip", new], check=True)
        if chance.random() < 0.5:
            log.rename(delta.source / "app.log.1")
        else:
            shutil.copy(log, delta.source / "app.log.1")
            os.truncate(log, 0)
    delta.ingest("--settle", "0s")
    assert delta.ids() == list(range(written))


@pytest.mark.parametrize(
    ("name", "rotated"),
    [
        ("access_log", "access_log.1"),
        ("messages", "messages-20240131.gz"),
        ("web/app.log", "web/old/app.log.1"),
    ],
)
def test_lines_added_before_a_rotation_are_loaded_once_under_other_names(delta, name, rotated):
    log = delta.drop(name, rows(1))
    delta.ingest()
    content = rows(1, 2).encode()
    delta.drop(rotated, gzip.compress(content) if rotated.endswith(".gz") else content, age=0)
    os.truncate(log, 0)
    delta.ingest("--settle", "0s")
    append(log, rows(3))
    delta.ingest("--settle", "0s")
    assert delta.ids() == [1, 2, 3]


@pytest.mark.parametrize("filler", [0, 200_000], ids=["small", "streamed"])
def test_a_recent_last_line_waits_for_its_end(delta, filler):
    path = delta.drop("a.csv", "id,amount\n" + "1,100\n" * filler + "2,12", age=10)
    result = delta.ingest()
    assert result["waiting"] == [str(path)] and "--settle 0" in result["warnings"][0]
    append(path, "345\n")
    delta.ingest("--settle", "1ms")
    assert delta.rows()[-1] == {"id": 2, "amount": 12345}


def test_a_last_line_without_its_end_loads_if_the_file_is_known_to_be_complete(delta):
    delta.drop("old.csv", "id\n1", age=301)
    delta.drop("closed.json", '{"id":2}', age=10)
    delta.drop("closed.csv.gz", gzip.compress(b"id\n3"), age=10)
    named = delta.drop("named.csv", "id\n4", age=10)
    delta.drop("new.csv", "id\n5", age=10)
    assert delta.ingest()["rows"] == 3
    assert delta.desilt("ingest", named, delta.table)["rows"] == 1
    assert delta.ingest("--settle", "0s")["rows"] == 1

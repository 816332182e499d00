"""What `savings` reads from the tables' own commits, judged by delta-rs."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support.tables import delta_of, live_files, noise


def fragmented(root, files=40):
    return delta_of(root, [noise(100 * n, 100) for n in range(files)])


def test_it_counts_only_desilts_own_compactions(desilt, tmp_path):
    ours = fragmented(tmp_path / "ours")
    before = sum(path.stat().st_size for path in live_files(ours))
    desilt("compact", ours)
    after = sum(path.stat().st_size for path in live_files(ours))
    DeltaTable(fragmented(tmp_path / "theirs")).optimize.compact()

    result = desilt("savings", tmp_path)

    assert (result["runs"], result["files_removed"], result["files_added"]) == (1, 40, 1)
    assert (result["bytes_rewritten"], result["runs_untimed"]) == (before, 0)
    assert [(t["table"], t["runs"]) for t in result["tables"]] == [
        (str(ours), 1),
        (str(tmp_path / "theirs"), 0),
    ]
    assert [point["files"] for point in result["tables"][0]["timeline"]] == [40, 1]
    assert result["estimates"]["storage_bytes"] == before - after
    assert datetime.fromisoformat(result["time"]) <= datetime.now(UTC)


def test_the_estimates_agree_with_health_before_and_after(desilt, tmp_path):
    table = fragmented(tmp_path / "t", files=200)
    before = desilt("health", table)["tables"][0]["reads"]["now"]
    desilt("compact", table)
    after = desilt("health", table)["tables"][0]["reads"]["now"]

    prices = ["--price-requests=1000000", "--price-storage=0", "--price-compute=0"]
    saved = desilt("savings", table, "--scans-per-day=2", *prices)["estimates"]

    assert saved["read_tasks"] == before["tasks"] - after["tasks"] > 0
    assert saved["requests"] == before["gets"] - after["gets"]
    assert saved["dollars_per_month"] == pytest.approx(saved["requests"] * 2 * 30)


def test_a_second_tier_adds_up_and_an_overwrite_ends_the_saving(desilt, tmp_path):
    table = fragmented(tmp_path / "t")
    desilt("compact", table)
    for n in range(10):
        write_deltalake(table, noise(10_000 + 1000 * n, 1000), mode="append")
    desilt("compact", table, "--full")
    assert desilt("savings", table)["estimates"]["files"] == 50 - len(live_files(table))

    write_deltalake(table, noise(0, 10), mode="overwrite")
    result = desilt("savings", table)
    assert (result["runs"], result["estimates"]["files"]) == (2, 0)


@pytest.mark.parametrize(("predicate", "saved"), [("part = 'a'", 10), (None, 5)])
def test_an_overwrite_ends_the_savings_of_the_partitions_that_it_replaced(
    desilt, tmp_path, predicate, saved
):
    def write(parts, **options):
        rows = pa.table({"part": parts, "id": range(len(parts))})
        write_deltalake(tmp_path, rows, partition_by=["part"], **options)

    for _ in range(5):
        write(["a", "b"], mode="append")
    desilt("compact", tmp_path)
    write(["a"], mode="overwrite", predicate=predicate)
    for _ in range(3):
        write(["a", "b"], mode="append")
    desilt("compact", tmp_path, "--full")

    assert len(live_files(tmp_path)) == 2
    assert desilt("savings", tmp_path)["estimates"]["files"] == saved


def test_an_undone_compaction_saves_nothing(desilt, tmp_path):
    table = fragmented(tmp_path / "t")
    desilt("compact", table)
    desilt("undo", table)
    result = desilt("savings", table)
    assert (result["runs"], result["runs_undone"], result["files_removed"]) == (1, 1, 0)
    assert result["estimates"]["requests"] == 0


def test_the_period_leaves_out_older_commits(desilt, tmp_path):
    table = fragmented(tmp_path / "t")
    desilt("compact", table)
    for commit in (table / "_delta_log").glob("*.json"):
        actions = [json.loads(line) for line in commit.read_text().splitlines()]
        for action in actions:
            if "commitInfo" in action:
                action["commitInfo"]["timestamp"] -= 40 * 86_400_000
        commit.write_text("\n".join(map(json.dumps, actions)))
    assert desilt("savings", table)["runs"] == 0
    assert desilt("savings", table, "--since", "45d")["runs"] == 1


def test_the_page_marks_compactions_and_keeps_names_as_text(desilt, tmp_path):
    table = fragmented(tmp_path / "lake" / "<b>t")
    desilt("compact", table)
    text = desilt.run("savings", tmp_path / "lake", "--html", tmp_path / "page.html").stdout
    page = (tmp_path / "page.html").read_text()
    assert "merged 40 files into 1" in text
    assert page.count('class="compaction"') == 1
    assert "from 40 files to 1" in page
    assert "&lt;b&gt;t" in page and "<b>t" not in page


def test_a_bad_price_is_refused(desilt, tmp_path):
    error = desilt("savings", tmp_path, "--price-storage=-1", code=2)["error"]
    assert "must be from 0" in error["message"]


def test_one_cycle_of_auto_writes_its_metrics(desilt, tmp_path):
    table = fragmented(tmp_path / "lake" / "t")
    metrics = tmp_path / "desilt.prom"
    desilt("auto", tmp_path / "lake", "--once", "--settle-after=0s", "--metrics-file", metrics)
    lines = metrics.read_text().splitlines()
    assert f'desilt_compacted_files_total{{table="{table}"}} 40' in lines
    assert f'desilt_table_files{{table="{table}"}} 1' in lines


def test_what_an_ordering_adds_is_not_printed_as_a_negative_saving(desilt, tmp_path):
    table = delta_of(tmp_path / "t", [noise(0, 20_000)])
    desilt("compact", table, "--zorder", "x,y", "--target-size", "64KB")
    added = len(live_files(table)) - 1
    text = " ".join(desilt.run("savings", table, "--scans-per-day", "1000000").stdout.split())
    assert f"~{3 * added} added" in text
    assert f"rewrote 1 file into {added + 1}." in text
    assert "1000000 full scans of each table a day, $0.40 a million" in text
    assert "~-" not in text and "$0.00" not in text


def test_small_and_undone_savings_are_put_in_words(desilt, tmp_path):
    table = fragmented(tmp_path / "t", files=3)
    desilt("compact", table)
    assert "That saves under $0.01 a month" in desilt.run("savings", table).stdout
    desilt("undo", table)
    text = desilt.run("savings", table).stdout
    assert "1 compaction was undone." in text
    assert "about 0" not in text

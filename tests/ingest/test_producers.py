"""The text files of common producers load with no flag, or the message names the one to pass."""

import bz2
import csv
import gzip
import io
import json
import random

import cramjam
import duckdb
import pandas as pd
import pytest
from support.landing import lines

AWKWARD = ['say "hi", ok', 'ends in "', "C:\\dir, x\\", '{"a":"b\\"c"}', "two\nlines", "a\\b"]


def texts(landing):
    return [row["text"] for row in landing.rows()]


def test_sparks_csv_and_compressed_json_load_with_no_flag(delta, spark):
    encoded = ", ".join(f"({i}L, x'{text.encode().hex()}')" for i, text in enumerate(AWKWARD))
    frame = spark.sql(f"select id, string(b) text from values {encoded} t(id, b)").coalesce(1)
    frame.write.csv(str(delta.source / "default"), header=True)
    frame.write.csv(str(delta.source / "doubled"), header=True, escape='"', compression="bzip2")
    frame.write.json(str(delta.source / "json"), compression="snappy")
    delta.ingest("--settle", "0s")
    assert texts(delta) == [text for text in AWKWARD for _ in range(3)]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_standard_quoting_is_never_taken_for_another_dialect(delta, separator):
    chance = random.Random(1)
    written = []
    for name in range(60):
        cells = ["x" + "".join(chance.choices('a\\", ', k=chance.randint(0, 5))) for _ in range(3)]
        frame = pd.DataFrame({"id": range(len(written), len(written) + 3), "text": cells})
        delta.drop(f"{name}.csv", frame.to_csv(index=False, sep=separator))
        written += cells
    delta.ingest()
    assert texts(delta) == written


@pytest.mark.parametrize(
    ("name", "content", "flags", "expected"),
    [
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tclose"\n', ["--quote", "none"], ['"Open', 'close"']),
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tclose"\n', ["--quote", '"'], ["Open\n2\tclose"]),
        ("a.tsv", 'id\ttext\n1\t"yes"\n2\tno\n', ["--quote", "none"], ['"yes"', "no"]),
        ("a.tsv", 'id\ttext\n1\t"yes"\n2\tno\n', ["--quote", '"'], ["yes", "no"]),
        (
            "a.tsv",
            'id\ttext\n1\t"A"\n2\t"B"\n3\t"C" d\n',
            ["--quote", "none"],
            ['"A"', '"B"', '"C" d'],
        ),
        ("part-00000-ab-c000.csv", 'id,text\n1,"a\\\\b,"\n', ["--escape", "\\"], ["a\\b,"]),
        ("part-00000-ab-c000.csv", 'id,text\n1,"a\\\\b,"\n', ["--escape", '"'], ["a\\\\b,"]),
    ],
)
def test_ambiguous_quoting_names_its_flag(delta, name, content, flags, expected):
    delta.drop(name, content)
    assert flags[0] in delta.error()
    delta.ingest(*flags)
    assert texts(delta) == expected


def test_a_backslash_far_down_a_file_of_sparks_is_not_guessed_at(delta):
    top = "id,text\n" + f"1,{'x' * 1000}\n" * 4000
    delta.drop("part-00000-ab-c000.csv", top + '2,"\\\\ \\"a\\""\n3,a\\\\b\n')
    delta.ingest()
    assert texts(delta)[-2:] == ['\\ "a"', "a\\\\b"]
    delta.drop("part-00001-ab-c000.csv", top + '4,"\\\\host,a"\n')
    assert "--escape" in delta.error()
    delta.ingest("--escape", '"')
    assert texts(delta)[-1] == "\\\\host,a"


def test_a_first_row_of_text_from_spark_is_not_taken_for_a_header(delta):
    delta.drop("part-00000-ab-c000.csv", "a,first\nb,second\n")
    assert "--columns" in delta.error()
    delta.ingest("--columns", "id,text")
    assert texts(delta) == ["first", "second"]


@pytest.mark.parametrize(
    "cells", [['"Blue" moon', '"Open', "plain"], ['"yes"', '"B" c'], ['"yes"', '5" nail', '"a, b"']]
)
def test_quotes_that_can_only_be_text_need_no_flag(delta, cells):
    delta.drop("a.tsv", "id\ttext\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)))
    delta.ingest()
    assert texts(delta) == cells


def test_tsv_whose_writer_quotes_all_text_needs_no_flag(delta):
    frame = pd.DataFrame({"id": [1], "text": ["yes"]})
    delta.drop("a.tsv", frame.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONNUMERIC))
    delta.drop("b.tsv", 'id\ttext\n2\t"no"\n3\t"maybe"\n')
    delta.ingest()
    assert texts(delta) == ["yes", "no", "maybe"]


def test_tsv_of_duckdb_which_quotes_number_signs_needs_no_flag(delta, tmp_path):
    rows = duckdb.sql("from (values (1, 'page#top'), (2, 'page')) t(id, text)")
    rows.write_csv(str(tmp_path / "out.tsv"), sep="\t")
    written = (tmp_path / "out.tsv").read_text()
    assert '"page#top"' in written
    delta.drop("a.tsv", written)
    delta.ingest()
    assert texts(delta) == ["page#top", "page"]


def test_quotes_far_down_a_tsv_file_are_not_guessed_at(delta):
    filler = f"1\t{'x' * 1000}\n" * 4000
    delta.drop("a.tsv", "id\ttext\n" + filler + '2\t"yes"\n' + filler)
    assert "--quote none" in delta.error()


def test_another_quote_character(delta):
    buffer = io.StringIO()
    csv.writer(buffer, quotechar="'").writerows([["id", "text"], [1, "it's, \"so"]])
    delta.drop("a.csv", buffer.getvalue())
    assert "one ASCII character" in delta.error("--quote", "ab", code=2)
    delta.ingest("--quote", "'")
    assert texts(delta) == ["it's, \"so"]


COMPRESSIONS = {
    ".zst": lambda data: bytes(cramjam.zstd.compress(data)),
    ".bz2": bz2.compress,
    ".snappy": lambda data: bytes(cramjam.snappy.compress(data)),
    ".gz": lambda data: gzip.compress(gzip.compress(data[:9]) + gzip.compress(data[9:])),
}


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_each_compression_loads_whole_or_not_at_all(delta, suffix):
    compress = COMPRESSIONS[suffix]
    large = lines({"id": i, "text": "x" * 1000} for i in range(1200)).encode()
    delta.drop("large.json" + suffix, compress(large))
    delta.drop("small.csv" + suffix, compress(b"id,text\n1200,y\n"))
    delta.drop("unnamed", compress(b'{"id":1201}'))
    delta.drop("cut.json" + suffix, compress(large)[:-6])
    assert delta.ingest("--rejects", delta.folder / "rejects")["rejected"] == 1
    assert delta.ids() == list(range(1202))


PROSE = {
    "README.txt": "id,text\n9,an example\n",
    "day=1/readme": "These files come nightly, from the shop.\nIf one is late, call us.\n",
    "layout.md": "| id | text |\n|---|---|\n| key | anything |\n",
    "notes.txt": "Hi team, welcome\nThanks, Bob\n",
    "NOTES": "Each file looks like this one here:\n\nid,text\n9,an example\n",
    "TODO": "backfill\n",
    "contact.txt": "These files come nightly, from the shop.\nIf one is late, call us.",
    "history.txt": "[2024-01-31] We moved the export here\n[2024-02-01] It failed once\n",
    "moved.txt": "We moved this on March 3, 2023\nIt was checked in May, 2024\n",
    "from-ann": "Dear all,\nthis has over 1,000 files; keep them, please.\nBest wishes,\nAnn\n",
}


@pytest.mark.parametrize("table_exists", [False, True])
def test_prose_is_left_alone_and_named_and_csv_is_known_by_its_content(delta, table_exists):
    delta.drop("a.txt", "id;text\n1;a\n")
    if table_exists:
        delta.ingest()
    delta.drop("000", "id,text\n2,b\n")
    delta.drop("spaced.txt", "id, text\n3, c\n")
    delta.drop("more-notes.txt", 'id,text\n4,"Call us, if one of them is late."\n')
    delta.drop("titled.txt", "Report of the night shift\n\nid,text\n5,e\n6,f\n")
    named = sorted(str(delta.drop(name, text)) for name, text in PROSE.items())
    assert delta.ingest("--dry-run")["ignored"] == named
    result = delta.ingest()
    assert result["ignored"] == named and "waiting" not in result
    assert texts(delta) == ["a", "b", "c", "Call us, if one of them is late.", "e", "f"]
    again = delta.desilt.run("ingest", delta.source, delta.table).stdout
    assert "Nothing new" in again and named[0] in again


@pytest.mark.parametrize(
    "text",
    [
        "name, city\nAnn Lee, New York\n",
        "How did you like it?,What would you change?\nIt was fine,Nothing at all\n",
        "the number of the order, total\n17, 5\n",
        "who\twhat they said to us\nAnn\tIt was fine, thanks.\n",
    ],
)
def test_csv_of_words_is_not_taken_for_prose(delta, text):
    delta.drop("export.txt", text)
    assert delta.ingest()["rows"] == 1


@pytest.mark.parametrize(
    ("name", "top"),
    [
        ("changes.txt", "name, city"),
        ("staff.txt", "name, dept."),
        ("survey.txt", "name | where do you live now"),
        ("credit-notes.txt", "Report of the night shift\n\nname,city"),
    ],
)
def test_many_rows_of_one_width_are_a_table_under_any_name_or_header(delta, name, top):
    separator = " | " if "|" in top else ","
    delta.drop(name, top + "\n" + f"Ann Lee{separator}New York\n" * 8)
    assert delta.ingest()["rows"] == 8


def test_what_is_neither_prose_nor_a_table_needs_its_format(delta):
    delta.drop("ids.txt", "id\n1\n2\n")
    assert "--format" in delta.error()
    assert delta.ingest("--format", "csv")["rows"] == 2


def test_sibling_keys_that_differ_in_case_each_get_a_column(either):
    both = {"id": 1, "p": {"tagging": "a", "Tagging": {"set": "b"}}, "x": 1, "X": "one"}
    either.drop("a.json", lines([{"ID": 0, "x": 0}, both]))
    either.ingest("--type", "id=long")
    either.drop("b.json", lines([{"id": 2, "X": "two", "p": {"Tagging": {"set": "c"}}}]))
    either.ingest()
    assert sorted(either.arrow().to_pylist(), key=lambda row: row["ID"]) == [
        {"ID": 0, "x": 0, "p": None, "X__2": None},
        {"ID": 1, "x": 1, "p": {"tagging": "a", "Tagging__2": {"set": "b"}}, "X__2": "one"},
        {"ID": 2, "x": None, "p": {"tagging": None, "Tagging__2": {"set": "c"}}, "X__2": "two"},
    ]


def test_a_second_spelling_joins_an_existing_table_only_on_request(delta):
    delta.drop("a.json", lines([{"id": 1, "tag": "a"}]))
    delta.ingest()
    delta.drop("b.json", lines([{"id": 2, "Tag": "B", "tag": "b"}]))
    assert "--merge-schema" in delta.error()
    delta.ingest("--merge-schema")
    assert delta.rows()[1] == {"id": 2, "tag": "b", "Tag__2": "B"}


def test_an_envelope_prompts_the_flag_that_opens_it(delta):
    envelope = {"Records": [{"id": 1, "tags": [{"k": "a"}]}, {"id": 2}]}
    delta.drop("a.json.gz", gzip.compress(json.dumps(envelope).encode()))
    delta.drop("b.json", '{"Records": []}\n{"Records": [{"id": 3}]}\n')
    assert "--records Records" in delta.ingest("--dry-run")["warnings"][0]
    delta.ingest("--records", "Records")
    assert delta.ids() == [1, 2, 3] and delta.rows()[0]["tags"] == [{"k": "a"}]
    delta.drop("c.json", '{"Records": [{"id": 4}]}')
    assert "--records Records" in delta.error()
    assert 'no "reply.items"' in delta.error("--records", "reply.items")

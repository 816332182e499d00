import gzip
import io
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.landing import lines

THIRTY = 123456789012345678901234567890


def parquet(table, **options):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"id,zip,big,mixed\n1,10115,1,0.5\n{2**53 + 1},00420,{THIRTY},{2**53 + 1}\n"),
        (
            "a.json",
            lines([{"id": 1, "zip": "10115", "big": 1, "mixed": 0.5}])
            + lines([{"id": 2**53 + 1, "zip": "00420", "big": THIRTY, "mixed": 2**53 + 1}]),
        ),
    ],
    ids=["csv", "json"],
)
def test_every_digit_survives_inference(either, name, content):
    either.drop(name, content)
    either.ingest()
    assert either.rows() == [
        {"id": 1, "zip": "10115", "big": 1, "mixed": Decimal("0.5")},
        {"id": 2**53 + 1, "zip": "00420", "big": THIRTY, "mixed": 2**53 + 1},
    ]


# The nearest double is another whole number, whose shortest spelling has the same digits.
ENDS_IN_ZEROS = 1234567890123456800


def test_a_late_whole_number_among_fractions_keeps_its_last_zeros(delta):
    delta.drop("a.csv", "id\n" + "0.5\n" * 300_000 + f"{ENDS_IN_ZEROS}\n")
    delta.ingest()
    assert set(delta.ids()) == {Decimal("0.5"), ENDS_IN_ZEROS}


def test_a_double_column_rejects_a_parquet_integer_that_it_would_round(delta):
    delta.create(pa.schema({"id": pa.float64()}))
    delta.drop("a.parquet", parquet(pa.table({"id": [ENDS_IN_ZEROS]})))
    assert "would lose digits" in delta.error()
    assert delta.ids() == []


@pytest.mark.parametrize(
    ("kind", "value"), [(pa.int64(), "00420"), (pa.float64(), 2**53 + 1), (pa.int64(), THIRTY)]
)
def test_a_column_that_would_lose_digits_rejects_them(delta, kind, value):
    delta.create(pa.schema({"id": kind}))
    path = delta.drop("a.csv", f"id\n1\n{value}\n")
    assert delta.error().startswith(f'{path}, line 3: column id: "{value}"')
    assert delta.ids() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_no_part_of_the_first_column(either, encoding):
    either.drop("a.csv", "\ufeffid,name\n1,Zoë\n".encode(encoding))
    either.ingest()
    assert either.rows() == [{"id": 1, "name": "Zoë"}]


CLEAN = [
    {"id": 1, "full_name": "Zoë, Z", "amount": 1234.5, "day": date(2024, 1, 31)},
    {"id": 2, "full_name": None, "amount": -0.125, "day": date(2024, 2, 1)},
]
HEADER = "id,full_name,amount,day"
ROWS = '1,"Zoë, Z",1234.5,2024-01-31\n2,,-0.125,2024-02-01\n'
SAVED = {
    "crlf": (HEADER + "\n\n" + ROWS).replace("\n", "\r\n"),
    "title": f"Sales report,,,\n,,,\n{HEADER}\n{ROWS},,,\n",
    "export details": f"Exported,2024-03-01\nBy,Sales\n\n{HEADER}\n{ROWS}",
    "german": "id;full_name;amount;day\n1;Zoë, Z;1.234,5;31.01.2024\n2;;-0,125;01.02.2024",
    "american": f'{HEADER}\n1,"Zoë, Z","1,234.50",1/31/2024\n2,,-1.25E-01,2/1/2024',
    "tabs": "id\tfull_name\tamount\tday\n1\tZoë, Z\t1234.5\t31 Jan 2024\n2\t\t-.125\tFeb 1, 2024",
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_as_people_save_it(delta, form):
    delta.drop("a.CSV", SAVED[form])
    delta.ingest()
    assert delta.rows() == CLEAN
    delta.drop("b.csv", SAVED[form].replace("full_name", "Full Name").replace("day", "DAY "))
    delta.ingest()
    assert delta.rows() == [CLEAN[0], CLEAN[0], CLEAN[1], CLEAN[1]]


@pytest.mark.parametrize(
    ("content", "flags", "value"),
    [
        ("id,v\n1,01/02/2024\n", ["--date-order", "dmy"], date(2024, 2, 1)),
        ("id;v\n1;1.234\n", ["--decimal", ","], 1234),
        ('id,v\n1,"1,234"\n', ["--decimal", ","], 1.234),
        ("1,x\n", ["--columns", "id,v"], "x"),
        ("id,v,2024\n1,x,3\n", ["--header-line", "1"], "x"),
        ("id,v\n1,x\nTotal,\n", ["--totals", "skip"], "x"),
        ("id,v\n1,Zoë\n".encode("cp1252"), ["--encoding", "windows-1252"], "Zoë"),
    ],
)
def test_the_message_names_the_flag_that_settles_it(delta, content, flags, value):
    delta.drop("a.csv", content)
    assert flags[0] in delta.error()
    assert not delta.data_files()
    delta.ingest(*flags)
    assert [row["v"] for row in delta.rows()] == [value]


def test_every_layout_gzipped_or_not(either):
    def layouts(n):
        yield "jsonl", lines([{"id": n}]).encode()
        yield "json", json.dumps({"id": n + 1}, indent=2).encode()
        yield "array", json.dumps([{"id": n + 2}], indent=2).encode()
        yield "csv", f"id\n{n + 3}\n".encode()
        yield "parquet", parquet(pa.table({"id": pa.array([n + 4], pa.int32())}))

    for extension, content in layouts(0):
        either.drop(f"a.{extension}", content)
    for extension, content in layouts(5):
        either.drop(f"b.{extension}.gz", gzip.compress(content))
    assert either.ingest()["files_added"] == 1
    assert either.ids() == list(range(10))


def test_files_too_large_to_read_whole(delta):
    texts = [random.Random(i).randbytes(200).hex() + '"\n,é' for i in range(6000)]
    records = [{"id": i, "text": text} for i, text in enumerate(texts)]
    escaped = [text.replace('"', '""') for text in texts]
    cells = "".join(f'{i},"{text}"\n' for i, text in enumerate(escaped))
    delta.drop("a.json", json.dumps(records))
    delta.drop("b.csv.gz", gzip.compress(f"id,text\n{cells}".encode("utf-16"), 1))
    delta.drop("c.parquet", parquet(pa.Table.from_pylist(records), row_group_size=2500))
    delta.ingest()
    assert delta.rows() == [record for record in records for _ in range(3)]


def random_type(chance, depth):
    kind = chance.randrange(6 if depth else 3)
    if kind == 3:
        return pa.list_(random_type(chance, depth - 1))
    if kind == 4:
        return pa.map_(pa.string(), random_type(chance, depth - 1))
    if kind == 5:
        return pa.struct({name: random_type(chance, depth - 1) for name in "xy"})
    return [pa.int64(), pa.string(), pa.bool_()][kind]


def random_value(chance, kind):
    if chance.random() < 0.2:
        return None
    if pa.types.is_map(kind):
        return {key: random_value(chance, kind.item_type) for key in "kl"[: chance.randrange(3)]}
    if pa.types.is_list(kind):
        return [random_value(chance, kind.value_type) for _ in range(chance.randrange(3))]
    if pa.types.is_struct(kind):
        fields = chance.sample(list(kind), chance.randint(1, 2))
        return {field.name: random_value(chance, field.type) for field in fields}
    values = {pa.int64(): [-1, 2**62], pa.string(): ["", 'é"\n'], pa.bool_(): [True, False]}
    return chance.choice(values[kind])


@pytest.mark.parametrize("seed", range(4))
def test_random_nested_records_amid_bad_ones(delta, seed):
    chance = random.Random(seed)
    nested = {f"c{i}": random_type(chance, 3) for i in range(12)}
    schema = pa.schema({"part": pa.int64(), **nested, "id": pa.int64()})
    delta.create(schema, partition_by=["part"] if seed % 2 else None)
    records = [
        {"part": i % 3 or None, **{c: random_value(chance, nested[c]) for c in nested}, "id": i}
        for i in range(300)
    ]
    expected = pa.Table.from_pylist(records, schema)
    # A bad last field makes the loader take back all the others.
    spoiled = [one for record in records[:150] for one in (record | {"id": "bad"}, record)]
    delta.drop("a.json", lines(spoiled))
    delta.drop("b.parquet", parquet(expected.slice(150)))
    assert delta.ingest("--rejects", delta.folder / "rejects")["rejected"] == 150
    assert delta.rows() == expected.to_pylist()


def test_nested_json_is_inferred(either):
    first = {"id": 1, "at": "2024-01-31T10:00:00+05:30", "user": {"tags": []}, "any": 1}
    second = {"ID": 2, "user": {"tags": [{"k": [1.5, None]}]}, "any": {"a": [1]}, "none": None}
    either.drop("a.json", lines([first, second]))
    either.ingest()
    at = datetime(2024, 1, 31, 4, 30, tzinfo=UTC)
    assert either.rows() == [
        {"id": 1, "at": at, "user": first["user"], "any": "1", "none": None},
        {"id": 2, "at": None, "user": second["user"], "any": '{"a": [1]}', "none": None},
    ]


@pytest.mark.parametrize("last", [{"n": 0.5}, {"n": "7"}, {"n": ""}, {"late": True}, {"sparse": 3}])
def test_inference_covers_records_beyond_its_sample(delta, last):
    delta.drop("a.json", lines([{"id": 0, "n": 1, "sparse": None}] * 1500 + [{"id": 1} | last]))
    delta.ingest("--coerce")
    assert delta.rows()[-1].items() >= last.items()
    assert len(delta.data_files()) == 1


def test_parquet_types_that_tables_lack_are_widened(either):
    moment = datetime(2024, 1, 31, 10, 0, 0, 123000, tzinfo=UTC)
    columns = {
        "id": pa.array([255], pa.uint8()),
        "huge": pa.array([2**64 - 1], pa.uint64()),
        "nanos": pa.array([moment], pa.timestamp("ns", "UTC")),
        "millis": pa.array([moment.replace(tzinfo=None)], pa.timestamp("ms")),
        "price": pa.array([Decimal("-1.25")], pa.decimal128(5, 2)),
        "raw": pa.array([b"\xff\x00"], pa.binary(2)),
        "empty": pa.array([None], pa.float32()),
    }
    either.drop("a.parquet", parquet(pa.table(columns)))
    old = pa.table({"id": [256], "nanos": columns["nanos"]})
    either.drop("b.parquet", parquet(old, use_deprecated_int96_timestamps=True))
    either.ingest()
    assert either.rows()[0] == pa.table(columns).to_pylist()[0]
    assert either.rows()[1]["nanos"] == moment
    either.drop("c.parquet", parquet(pa.table({"nanos": pa.array([1], columns["nanos"].type)})))
    assert "row 1: column nanos" in either.error()


def test_a_stray_value_that_makes_a_column_text_is_named(delta):
    delta.drop("a.csv", "id,amount\n1,2.5\n2,#DIV/0!\n")
    (warning,) = delta.ingest()["warnings"]
    assert 'column amount is text because of values like "#DIV/0!"' in warning


def test_a_row_of_units_is_a_bad_record_and_leaves_the_numbers_numbers(delta):
    delta.drop("a.csv", "id,price,speed\n,$,[m/s]\n1,2.5,3\n2,4.5,5\n")
    assert "line 2: the row holds the units" in delta.error()
    assert delta.ingest("--rejects", delta.folder / "bad")["rejected"] == 1
    assert delta.rows()[0] == {"id": 1, "price": 2.5, "speed": 3}


@pytest.mark.parametrize("first", ["N/A,N/A", "(null),(null)", "[redacted],", ",L", "A,B"])
def test_a_first_row_of_placeholders_or_grades_is_not_taken_for_units(delta, first):
    delta.drop("a.csv", f"a,b\n{first}\n1,2\n3,4\n")
    assert delta.ingest()["rows"] == 3


def test_units_that_are_data_load(delta):
    delta.drop("a.csv", "id,unit\nkg,g\nm,cm\nh,s\n")
    assert delta.ingest()["rows"] == 3

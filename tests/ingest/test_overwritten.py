import pyarrow as pa
from deltalake import write_deltalake
from support.landing import lines


def test_rows_of_a_commit_that_another_engine_overwrote_are_loaded_again(delta):
    delta.drop("0.json", lines([{"id": 0}]))
    delta.ingest()
    rival_rows = pa.table({"id": [100]})
    for n in (1, 2, 3):
        delta.drop(f"{n}.json", lines([{"id": n}]))
        delta.ingest()
        max((delta.table / "_delta_log").glob("*.json")).unlink()
        write_deltalake(delta.table, rival_rows, mode="append")
        assert n not in delta.ids()
        assert delta.ingest()["files_read"] == 1
        assert delta.ids() == [*range(n + 1), *[100] * n]

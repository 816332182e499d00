"""An HDFS that needs a Kerberos ticket, and encrypts what it sends."""

from deltalake import DeltaTable
from support.hdfs import secure_cluster

TABLE = "hdfs:///sales"


def test_a_table_is_loaded_and_compacted_as_the_tickets_user(desilt, java, tmp_path):
    with secure_cluster() as cluster:
        for n in range(3):
            (tmp_path / f"{n}.json").write_text(f'{{"id": {n}}}\n')
            desilt("ingest", tmp_path, TABLE, "--settle", "0s", env=cluster.env)
        no_ticket = cluster.env | {"KRB5CCNAME": str(tmp_path / "absent")}

        assert "kinit" in desilt.run("compact", TABLE, env=no_ticket, code=1).stderr
        assert desilt("compact", TABLE, env=cluster.env)["files_removed"] == 3

        copy, owner = cluster.fetch("/sales")
        assert owner == "writer"
        assert sorted(DeltaTable(copy).to_pyarrow_table()["id"].to_pylist()) == [0, 1, 2]

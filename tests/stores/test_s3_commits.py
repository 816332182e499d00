"""How commits on S3 take turns with other writers."""

import pytest
from support.proxy import DROP, in_turn, proxy
from support.remote import Claims, RemoteDelta, spark_commit

THIRD = "00000000000000000003.json"


def ignore_conditions(request):
    """Makes moto, which checks no signatures, act as an older store."""
    request.headers.pop("if-none-match", None)


def test_a_store_that_ignores_conditional_put_is_refused(desilt, aws, name):
    table = RemoteDelta(aws, name)
    before = table.objects()
    with proxy(aws, ignore_conditions) as old:
        for flags in ([], ["--s3-commits", "conditional"]):
            refusal = desilt.run("compact", table.url, *flags, env=old.env, code=3)
            assert "ignores conditional PUT" in refusal.stderr
    assert table.objects() == before


def test_a_table_that_spark_wrote_needs_a_statement(desilt, s3, name):
    table = RemoteDelta(s3, name)
    table.put(f"_delta_log/{THIRD}", spark_commit())
    table.append()
    before = table.objects()
    refusal = desilt.run("compact", table.url, env=s3.env, code=3).stderr
    assert "Apache-Spark" in refusal
    assert "--s3-commits" in refusal
    assert table.objects() == before
    assert desilt("compact", table.url, "--s3-commits", "exclusive", env=s3.env)["files_added"] == 2


@pytest.fixture
def table(aws, name):
    return RemoteDelta(aws, name)


@pytest.fixture
def claims(aws, table):
    return Claims(aws, table)


def is_claim(request):
    return request.headers.get("x-amz-target", "").endswith("TransactWriteItems")


@pytest.mark.parametrize("rule", [lambda request: None, ignore_conditions], ids=["new", "old"])
def test_our_commit_shuts_spark_out(desilt, aws, table, claims, rule):
    before = table.rows()
    with proxy(aws, rule) as store:
        desilt("compact", table.url, *claims.flags, env=store.env)
    entry = claims.entry(THIRD)
    assert entry["complete"] == {"S": "true"}
    assert int(entry["expireTime"]["N"]) > 0
    assert table.get(f"_delta_log/{entry['tempPath']['S']}") == table.get(f"_delta_log/{THIRD}")
    assert table.rows() == before
    with pytest.raises(claims.db.exceptions.ConditionalCheckFailedException):
        claims.claim(THIRD)
    assert "S3DynamoDBLogStore" in desilt.run("compact", table.url, env=aws.env, code=3).stderr


@pytest.mark.parametrize("when", ["before", "racing"])
def test_sparks_unfinished_commit_is_completed_first(desilt, aws, table, claims, when):
    before = table.rows()
    waiting = [THIRD]

    def spark_claims(request):
        if waiting and (when == "before" or is_claim(request)):
            claims.claim(waiting.pop())

    with proxy(aws, spark_claims) as racing:
        desilt("compact", table.url, *claims.flags, env=racing.env)
    assert table.get(f"_delta_log/{THIRD}") == spark_commit()
    assert claims.entry(THIRD)["complete"] == {"S": "true"}
    assert table.operations() == ["WRITE"] * 4 + ["OPTIMIZE"]
    assert table.rows() == before


def test_a_claim_whose_reply_is_lost_is_recognised(desilt, aws, table, claims):
    before = table.rows()
    with proxy(aws, in_turn(is_claim, DROP)) as flaky:
        assert desilt("compact", table.url, *claims.flags, env=flaky.env)["files_removed"] == 6
    assert table.operations() == ["WRITE"] * 3 + ["OPTIMIZE"]
    assert table.rows() == before


def test_entries_of_a_dropped_table_stop_the_commit(desilt, aws, table, claims):
    claims.claim(THIRD, complete="true")
    failure = desilt.run("compact", table.url, *claims.flags, env=aws.env, code=3)
    assert "earlier table" in failure.stderr
    assert table.operations() == ["WRITE"] * 3


def test_a_missing_dynamodb_table_is_named(desilt, aws, table):
    failure = desilt.run("compact", table.url, "--s3-commits", "dynamodb:typo", env=aws.env, code=1)
    assert "DynamoDB table typo does not exist" in failure.stderr

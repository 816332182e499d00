"""Airflow 3 DAGs that maintain a lake. The workers need `desilt`: see docs/scheduling.md."""

from datetime import datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

LAKE = "s3://lake"

SCHEDULING = {"start_date": datetime(2026, 1, 1), "catchup": False, "max_active_runs": 1}
# The location goes through the environment, so that the shell never interprets it.
ENVIRONMENT = {"env": {"LAKE": LAKE}, "append_env": True}

with DAG("desilt_compact", schedule="*/15 * * * *", **SCHEDULING):
    BashOperator(
        task_id="compact",
        bash_command='desilt auto "$LAKE" --once --skip vacuum,analyze --budget 10m',
        **ENVIRONMENT,
    )

with DAG("desilt_daily", schedule="0 3 * * *", **SCHEDULING):
    maintain = BashOperator(
        task_id="maintain",
        bash_command='desilt auto "$LAKE" --once --budget 2h',
        retries=2,
        retry_delay=timedelta(minutes=10),
        **ENVIRONMENT,
    )
    check = BashOperator(
        task_id="check",
        bash_command='desilt health "$LAKE" --check',
        **ENVIRONMENT,
    )
    maintain.set_downstream(check)

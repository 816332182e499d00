"""A Spark stream into a Parquet sink. Run as a program, it stalls at one row."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from support.service import wait_for
from support.spark import start_spark


def stream(spark, source, sink, checkpoint, stall_at=None):
    """Takes what has arrived, in batches of two files with a task for each."""
    reader = spark.readStream.schema("id long, k string").option("maxFilesPerTrigger", 2)
    rows = reader.json(str(source))
    if stall_at is not None:
        pause = f"if(id = {stall_at}, 3600000L, 0L)"
        rows = rows.where(f"reflect('java.lang.Thread', 'sleep', {pause}) is distinct from 'stop'")
    writer = rows.writeStream.partitionBy("k").trigger(availableNow=True)
    writer.start(str(sink), checkpointLocation=str(checkpoint)).awaitTermination()


def crash(source, sink, checkpoint, *, stall_at, once):
    """Runs the stream in a driver of its own, and kills that once a condition holds."""
    command = [sys.executable, "-m", __name__, source, sink, checkpoint, str(stall_at)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], process_group=0) as driver:
        try:
            wait_for(lambda: driver.poll() is not None or once())
            assert driver.poll() is None
        finally:
            os.killpg(driver.pid, signal.SIGKILL)


if __name__ == "__main__":
    *folders, row = sys.argv[1:]
    stream(start_spark(Path(folders[-1]).parent), *folders, stall_at=row)

"""What runs on an executor. It travels with the job, so it imports nothing from this package."""

import json
import os
import subprocess
import zlib
from dataclasses import dataclass
from typing import Any

from pyspark import Accumulator, AccumulatorParam, SparkFiles, TaskContext

# The program's exit codes for a wrong or refused request, which would fail again.
NO_RETRY = (2, 3)


@dataclass(frozen=True)
class Worker:
    binary: str
    """An absolute path, or the name of a file that Spark has shipped."""
    flags: list[str]
    env: dict[str, str]
    attempts: int
    outputs: "Accumulator[list[str]]"

    def __call__(self, packed_plan: bytes) -> None:
        context = TaskContext.get()
        assert context is not None
        binary = self.binary if os.path.isabs(self.binary) else SparkFiles.get(self.binary)
        resources = {"GOMAXPROCS": str(context.cpus())}
        scratch = os.environ.get("SPARK_LOCAL_DIRS")
        if scratch:
            resources["TMPDIR"] = scratch.split(",")[0]
        done = subprocess.run(
            [binary, "task", "-", "--json", *self.flags],
            input=zlib.decompress(packed_plan),
            env=os.environ | resources | self.env,
            capture_output=True,
            check=False,
        )
        output = done.stdout.decode()
        if done.returncode != 0:
            stderr = done.stderr.decode(errors="replace").strip()[-2000:]
            attempts_left = context.attemptNumber() + 1 < self.attempts
            if done.returncode not in NO_RETRY and attempts_left:
                raise RuntimeError(f"desilt ended with code {done.returncode}: {stderr}")
            # The last failure goes into the output. Raising it would cancel the other tasks too.
            if not output.endswith("}\n"):
                message = f"a task ended with code {done.returncode} and no result. {stderr}"
                output = json.dumps({"error": {"message": message}})
        self.outputs.add([output])


class Concatenation(AccumulatorParam[list[Any]]):
    def zero(self, value: list[Any]) -> list[Any]:
        return []

    def addInPlace(self, value1: list[Any], value2: list[Any]) -> list[Any]:
        value1 += value2
        return value1

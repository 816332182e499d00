"""Finds the program, turns options into its flags, and turns its output into results."""

import json
import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import IO, Any, TypeVar

from desilt.errors import DesiltError, for_exit_code
from desilt.options import Location

R = TypeVar("R")

log = logging.getLogger("desilt")

# These flags take one list, where the others may be repeated.
COMMA_SEPARATED = {"sort", "zorder", "cluster_by"}
WARNING_PREFIX = "desilt: warning: "


def find_binary() -> Path:
    """Returns $DESILT_BINARY, or the program installed with this package, or that on the PATH."""
    # In every installation scheme, the scripts folder lies in one of the package's nearest parents.
    parents = Path(__file__).absolute().parents[1:5]
    script_folders = [str(parent / name) for parent in parents for name in ("bin", "Scripts")]
    wanted = os.environ.get("DESILT_BINARY") or "desilt"
    found = shutil.which(wanted, path=os.pathsep.join([*script_folders, *os.get_exec_path()]))
    if found is None:
        raise DesiltError(
            f"cannot find the program {wanted}; install this package from its wheel,"
            " or set DESILT_BINARY to the program's path"
        )
    return Path(found).absolute()


def as_text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case date():
            return value.isoformat()
        case os.PathLike():
            return os.fsdecode(value)
    return str(value)


def flags(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        if value is None or name in ("env", "storage_options"):
            continue
        if isinstance(value, Mapping):
            values = [f"{key}={as_text(item)}" for key, item in value.items()]
        elif isinstance(value, Sequence) and not isinstance(value, str):
            values = [as_text(item) for item in value]
        else:
            values = [as_text(value)]
        if name in COMMA_SEPARATED:
            values = [",".join(values)]
        for text in values:
            yield f"--{name.replace('_', '-')}={text}"


def environment(options: Mapping[str, Any]) -> dict[str, str]:
    """Returns the options that may be secret, as variables. Any user can read a command line."""
    variables = {name: as_text(value) for name, value in (options.get("env") or {}).items()}
    storage = options.get("storage_options")
    if storage:
        settings = {key: as_text(value) for key, value in storage.items()}
        variables["DESILT_STORAGE_OPTIONS"] = json.dumps(settings)
    return variables


def call(
    decode: Callable[[dict[str, Any]], R],
    command: str,
    arguments: Sequence[Location],
    options: Mapping[str, object],
    stdin: str = "",
) -> R:
    """Runs a command, and returns its result or raises its error."""
    argv = [str(find_binary()), command, "--json", *flags(options), "--"]
    argv += map(as_text, arguments)
    with tempfile.TemporaryFile() as input_file, tempfile.TemporaryFile() as output_file:
        input_file.write(stdin.encode())
        input_file.seek(0)
        code, last_line = _run(argv, os.environ | environment(options), input_file, output_file)
        output_file.seek(0)
        try:
            output = json.load(output_file)
        except ValueError:
            raise DesiltError(
                f"desilt {command} ended with code {code} and no result;"
                f" it is safe to run again. {last_line}"
            ) from None
    output.pop("time", None)  # It is for readers of saved output. The caller knows the time.
    problem = output.pop("error", None)
    if problem is None:
        return decode(output)
    error = for_exit_code(code)(problem["message"])
    error.result = decode(output) if output else None
    raise error


def _run(
    argv: list[str], env: dict[str, str], stdin: IO[bytes], stdout: IO[bytes]
) -> tuple[int, str]:
    """Logs the program's stderr as it comes. Returns the exit code and the last line."""
    text = ""
    # It gets a session of its own. Otherwise Ctrl-C would reach it from the terminal and again
    # from here, and a second signal kills it without a clean stop.
    with subprocess.Popen(
        argv, env=env, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stderr is not None
        try:
            for raw in process.stderr:
                text = raw.decode(errors="replace").rstrip()
                level = logging.WARNING if text.startswith(WARNING_PREFIX) else logging.INFO
                log.log(level, "%s", text.removeprefix(WARNING_PREFIX))
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    return process.returncode, text

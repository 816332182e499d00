"""One exception for each exit code of the program."""

from typing import Any


class DesiltError(Exception):
    """A command failed. `result` says what it did before that, or is None."""

    exit_code = 1
    result: Any = None


class UsageError(DesiltError, ValueError):
    """The request itself is wrong."""

    exit_code = 2


class RefusedError(DesiltError):
    """The job cannot be done safely. The table is untouched."""

    exit_code = 3


class ConflictError(DesiltError):
    """Another writer won. Running again is safe."""

    exit_code = 4


class PartialError(DesiltError):
    """Only some of the work is done, and `result` says how much."""

    exit_code = 5


class AlertError(DesiltError):
    """A health check found an alert, which is in `result`."""

    exit_code = 6


def for_exit_code(code: int) -> type[DesiltError]:
    kinds = (UsageError, RefusedError, ConflictError, PartialError, AlertError)
    return next((kind for kind in kinds if kind.exit_code == code), DesiltError)

"""Builds results from the program's JSON, which leaves out what is zero or empty."""

import dataclasses
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

R = TypeVar("R")


def decoder(kind: type[R]) -> Callable[[Any], R]:
    anything: Any = kind
    return _decoder(anything)


def key(name: str) -> Any:
    """Declares a field whose JSON key cannot be its name."""
    return dataclasses.field(metadata={"key": name})


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        present = _decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is list:
        item = _decoder(arguments[0])
        return lambda value: [item(one) for one in value or ()]
    if origin is dict:
        return lambda value: value or {}
    if kind is datetime:
        return _moment
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        declared: Any = dataclasses.fields(kind)
        fields = [(one.metadata.get("key", one.name), _decoder(one.type)) for one in declared]
        return lambda value: kind(*[convert(value.get(name)) for name, convert in fields])
    return lambda value: kind() if value is None else kind(value)


def _moment(text: str) -> datetime:
    # Python keeps microseconds, and Go writes nanoseconds if it has any.
    text = re.sub(r"(\.\d{6})\d+", r"\1", text)
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S" + (".%f%z" if "." in text else "%z"))

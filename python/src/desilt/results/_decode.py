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
    untyped: Any = kind  # Type checkers do not take a class to be hashable, as the cache needs.
    return _decoder(untyped)


def key(name: str) -> Any:
    """Declares a field whose JSON key cannot be its name."""
    return dataclasses.field(metadata={"key": name})


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin is UnionType:
        decode_present = _decoder(arguments[0])
        return lambda value: None if value is None else decode_present(value)
    if origin is list:
        decode_item = _decoder(arguments[0])
        return lambda value: [decode_item(item) for item in value or ()]
    if origin is dict:
        return lambda value: value or {}
    if kind is datetime:
        return _parse_time
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        declared: Any = dataclasses.fields(kind)
        fields = [
            (field.metadata.get("key", field.name), _decoder(field.type)) for field in declared
        ]
        return lambda value: kind(*[convert(value.get(name)) for name, convert in fields])
    return lambda value: kind() if value is None else kind(value)


def _parse_time(text: str) -> datetime:
    # Python keeps microseconds, and Go writes nanoseconds if it has any.
    text = re.sub(r"(\.\d{6})\d+", r"\1", text)
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S" + (".%f%z" if "." in text else "%z"))

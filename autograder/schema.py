"""Parsed JSON or TOML into frozen dataclasses, with errors that name the key."""

import dataclasses
import difflib
import functools
import math
import types
import typing
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

T = TypeVar("T")

_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
}
_hints = functools.cache(typing.get_type_hints)


class SchemaError(ValueError):
    pass


def load(cls: type[T], data: object) -> T:
    """Build `cls` from plain data. A ValueError from `__post_init__` is told its place."""
    return typing.cast(T, _load(cls, data, ""))


def suggest(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.75)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def _load(kind: Any, data: Any, where: str) -> Any:
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return data
    if origin in (types.UnionType, typing.Union):  # only `X | None` is used
        return None if data is None else _load(args[0], data, where)
    if origin is Literal:
        _require(data in args, where, f"one of {', '.join(map(repr, args))}", data)
        return data
    if origin is tuple:
        _require(isinstance(data, list | tuple), where, "a list", data)
        return tuple(_load(args[0], item, f"{where} no. {i + 1}") for i, item in enumerate(data))
    if origin is dict:
        _require(isinstance(data, dict), where, "a table", data)
        return {key: _load(args[1], item, f"{where}.{key}") for key, item in data.items()}
    if dataclasses.is_dataclass(kind):
        return _load_dataclass(kind, data, where)
    if kind is float:
        fits = type(data) in (int, float) and -1e300 < data < 1e300 and not math.isnan(data)
        _require(fits, where, _WORDS[float], data)
        return float(data)
    _require(type(data) is kind, where, _WORDS.get(kind, f"a {kind.__name__}"), data)
    return data


def _load_dataclass(kind: Any, data: Any, where: str) -> Any:
    _require(isinstance(data, dict), where, "a table", data)
    prefix = f"{where}: " if where else ""
    hints = _hints(kind)
    for key in data:
        if key not in hints:
            raise SchemaError(f"{prefix}unknown key {key[:60]!r}. {suggest(key, hints)}")
    for field in dataclasses.fields(kind):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in data:
            raise SchemaError(f"{prefix}the key {field.name!r} is missing.")
    values = {key: _load(hints[key], item, prefix + key) for key, item in data.items()}
    try:
        return kind(**values)
    except ValueError as error:
        raise SchemaError(f"{prefix}{error}") from error


def _require(holds: bool, where: str, wanted: str, data: object) -> None:
    if not holds:
        raise SchemaError(f"{where or 'the content'} must be {wanted}, not {repr(data)[:60]}.")

"""Parsed TOML or JSON into frozen dataclasses, with pydantic. An error names the key."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from autograder.errors import UsageError
from autograder.text import suggest

T = TypeVar("T")
_IN_TOML_TERMS = {
    "tuple_type": "a list",
    "dataclass_type": "a table",
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a finite number",
    "bool_type": "true or false",
    "datetime_type": "a date and time without quotes, such as 2030-10-01T23:59:00-04:00",
}


class InvalidData(ValueError):
    pass


class Damaged(UsageError):
    """A stored file is not what was written."""


def load(kind: type[T], data: object) -> T:
    adapter = _adapter(kind)  # type: ignore[arg-type]
    try:
        return adapter.validate_python([data])[0]
    except ValidationError as error:
        # A misspelt key also leaves one missing, and is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "unexpected_keyword_argument")
        raise InvalidData(_describe(first, adapter)) from error


def require_known_version(data: object, latest: int, path: Path) -> None:
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > latest:
        raise UsageError(f"{path} has format version {version}: update the autograder.")


def load_stored(kind: type[T], path: Path) -> T:
    """Read a JSON file as `kind`, a dataclass whose `version` defaults to the latest one."""
    try:
        data = json.loads(path.read_bytes())
        require_known_version(data, vars(kind)["version"], path)
        return load(kind, data)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise Damaged(f"Cannot read {path}, which is damaged: {str(error).rstrip('.')}.") from error


def as_json(stored: Any) -> str:
    """The text that `load_stored` reads back."""
    return json.dumps(dataclasses.asdict(stored), allow_nan=False) + "\n"


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """Of a list, since pydantic applies a config only to dataclasses inside another type."""
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid", allow_inf_nan=False))


def _describe(error: Any, adapter: TypeAdapter[Any]) -> str:
    place = "".join(f" no. {p + 1}" if isinstance(p, int) else f": {p}" for p in error["loc"][1:])
    table, _, key = place.rpartition(": ")
    match error["type"]:
        case "unexpected_keyword_argument":
            tables = adapter.json_schema()["$defs"].values()
            advice = suggest(key, dict.fromkeys(k for t in tables for k in t["properties"]))
            text = f"{table}: unknown key {key[:60]!r}. {advice}"
        case "missing":
            text = f"{table}: the key {key!r} is missing."
        case "value_error":
            text = f"{place}: {error['ctx']['error']}"
        case other:
            wanted = _IN_TOML_TERMS.get(other, error["msg"].removeprefix("Input should be "))
            text = f"{place or 'the content'} must be {wanted}, not {repr(error['input'])[:60]}."
    return text.removeprefix(": ")

"""Versioned JSON files. Each is a dataclass whose `version` defaults to the current one."""

import dataclasses
import json
from pathlib import Path
from typing import Any, TypeVar

from autograder import schema
from autograder.errors import UsageError

T = TypeVar("T")


def load_stored(kind: type[T], path: Path) -> T:
    try:
        data = json.loads(path.read_bytes())
        version = data.get("version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > vars(kind)["version"]:
            raise UsageError(f"{path} has format version {version}: update the autograder.")
        return schema.load(kind, data)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from error


def as_json(stored: Any) -> str:
    """The text that `load_stored` reads back."""
    return json.dumps(dataclasses.asdict(stored), allow_nan=False) + "\n"

"""Writing files so that a reader or a crash never meets half of one, and fingerprinting them."""

import hashlib
import json
import os
import uuid
from pathlib import Path

from autograder.errors import UsageError

PACKAGE = Path(__file__).resolve().parent


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {path}: {error.strerror}.") from error
    if not os.access(path, os.W_OK):
        raise UsageError(f"Cannot write in the folder {path}.")


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, data: object) -> None:
    """Strict JSON: Gradescope stalls on a NaN."""
    write_atomically(path, json.dumps(data, indent=1, allow_nan=False) + "\n")


def fingerprint(*parts: object) -> str:
    """A hash of the parts' `repr`, which for a dataclass includes its name and its fields'."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def short_code(*parts: object) -> str:
    """A fingerprint for people to type. Having only consonants, it survives a spreadsheet."""
    return "".join("bcdfghjkmnpqrstvwxz"[n % 19] for n in bytes.fromhex(fingerprint(*parts))[:6])


def file_fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:24]

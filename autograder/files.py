"""Writing files so that nobody meets half of one, fingerprints, and folders of any depth."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from autograder.errors import UsageError, machine_faults

PACKAGE = Path(__file__).resolve().parent


def make_folder(path: Path) -> None:
    try:
        with machine_faults(f"make the folder {path}"):
            path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the folder {path}: {error.strerror}.") from error
    if not os.access(path, os.W_OK):
        raise UsageError(f"Cannot write in the folder {path}.")


def walk(
    top: Path, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`os.walk` at any depth: before Python 3.12, that one recurses."""
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if listing := next(os.walk(folder, onerror=on_error), None):
            _, folders, files = listing
            yield folder, folders, files
            below = (folder / name for name in reversed(folders))
            waiting += [path for path in below if not os.path.islink(path)]


def remove_tree(folder: Path) -> None:
    """As far as it can be removed. `rm` takes over where it is too deep for Python, or locked."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.isdir(folder) and not os.path.islink(folder):
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            with contextlib.suppress(OSError):
                subprocess.run([*command, folder.absolute()], capture_output=True, check=False)


def in_tmpdir() -> str:
    """For a message: where temporary files go, and how to change that."""
    return f"in {tempfile.tempdir or 'the temporary folder'} (TMPDIR)"


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with machine_faults(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.touch(0o600 if private else 0o666)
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

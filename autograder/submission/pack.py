"""Pack a student's files. This runs on a bare Python 3.8."""

from __future__ import annotations

import io
import os
import tarfile
import time
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from autograder.errors import UsageError, machine_faults
from autograder.notebook import released

_CODE = {".py", ".cu", ".cuh", ".h", ".hpp", ".sh", ".sbatch", ".ipynb"}
_NOT_WORK = {"tests", "hidden_tests", "out", "__pycache__"}
LARGEST = 100 << 20  # what Gradescope takes
DEEPEST = 32  # parts of a path that the grader unpacks


def gather(folder: Path, expected: Sequence[str]) -> dict[str, bytes]:
    """The code in an assignment's folder, and every file of a type that its tasks ask for.

    A released notebook that nobody has worked in stays behind.
    """
    suffixes = _CODE | {Path(name).suffix.lower() for name in expected}
    found = []
    for place, folders, names in os.walk(folder):
        if len(parts := Path(place).relative_to(folder).parts) > DEEPEST:
            raise UsageError(f"{folder / parts[0]} has folders over {DEEPEST} deep. Move it away.")
        folders[:] = [name for name in folders if _holds_work(Path(place, name))]
        found += [Path(place, name) for name in names if not name.startswith(".")]
    found = sorted(path for path in found if path.suffix.lower() in suffixes and path.is_file())
    if not found:
        raise UsageError(f"There is nothing to hand in: {folder} holds no code.")
    if sum(path.stat().st_size for path in found) > LARGEST:
        largest = max(found, key=lambda path: path.stat().st_size)
        raise UsageError(f"A hand-in may hold {LARGEST >> 20} MiB. Shrink or move {largest}.")
    try:
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return {
        name: content
        for name, content in files.items()
        if not (name.endswith(released.SUFFIX) and released.is_untouched(content))
    }


def write_archives(files: Mapping[str, bytes], out: Path, stem: str) -> tuple[Path, Path]:
    """A tarball and a zip of the same files, each inside one folder."""
    tarred, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tarred, mode="w:gz") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(f"{stem}/{name}")
            info.size, info.mtime = len(content), int(time.time())
            tar.addfile(info, io.BytesIO(content))
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{stem}/{name}", content)
    paths = out / f"{stem}.tar.gz", out / f"{stem}.zip"
    try:
        with machine_faults(f"write in {out}"):
            out.mkdir(exist_ok=True)
            for path, buffer in ((paths[0], tarred), (paths[1], zipped)):
                draft = path.with_name(f".{path.name}")  # a full disk must not spoil the last one
                draft.write_bytes(buffer.getvalue())
                draft.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write in {out}: {error.strerror}.") from error
    return paths


def _holds_work(folder: Path) -> bool:
    environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return not (environment or folder.name.startswith(".") or folder.name in _NOT_WORK)

"""Notice saves in a folder, and tell which code a task depends on."""

import ast
import contextlib
import os
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from autograder.submission.sources import SOURCE_SUFFIXES
from autograder.submission.unpack import is_clutter

# Each source file's time and content, by its path in the folder.
Snapshot = dict[str, tuple[int, bytes]]

_POLL_SECONDS, _SETTLE_SECONDS = 0.08, 0.03
_IMPORT = re.compile(r"(?m)^.*(?:import|include)[^\n(]*(?:\([^)]*\))?")


def snapshot(folder: Path) -> Snapshot:
    """It reads the files: mounts send no events, their times are coarse, and NFS caches `stat`."""
    files = {}
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not (is_clutter(name) or "pyvenv.cfg" in names)]
        for name in names:
            if name.lower().endswith((*SOURCE_SUFFIXES, ".ipynb")) and not is_clutter(name):
                path = Path(place, name)
                with contextlib.suppress(OSError):  # an editor is replacing it
                    if path.is_file():
                        content = path.read_bytes()
                        files[str(path.relative_to(folder))] = path.stat().st_mtime_ns, content
    return files


def next_save(folder: Path, last: Snapshot) -> Snapshot:
    """Wait for a change, and then for the editor to finish writing."""
    while (now := snapshot(folder)) == last:
        time.sleep(_POLL_SECONDS)
    while now != last:
        time.sleep(_SETTLE_SECONDS)
        last, now = now, snapshot(folder)
    return now


@contextlib.contextmanager
def on_save(folder: Path, last: Snapshot, callback: Callable[[], None]) -> Iterator[None]:
    """Call back if the folder changes before the block is over: from a thread, or at its end."""
    over = threading.Event()

    def poll() -> None:
        while not over.wait(_POLL_SECONDS):
            if snapshot(folder) != last:
                return callback()

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        if snapshot(folder) != last:
            callback()


def imported_by(file: str, sources: Mapping[str, str]) -> list[str]:
    """The file, and all that it may import. It goes by words, so a syntax error is no obstacle."""
    found = [file]
    for importer in found:
        words = set(re.findall(r"\w+", " ".join(_IMPORT.findall(sources[importer]))))
        for other in sources.keys() - found:
            path = PurePosixPath(other)
            if (path.parent.name if path.stem == "__init__" else path.stem) in words:
                found.append(other)
    return sorted(found)


def code_of(function: str, text: str) -> str:
    """The function and those that it calls, which tells whose part of a shared file was edited."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    reached = [functions.pop(function)] if function in functions else []
    for caller in reached:
        names = (node.id for node in ast.walk(caller) if isinstance(node, ast.Name))
        reached += [functions.pop(name) for name in names if name in functions]
    lines = text.split("\n")
    return "\n".join(line for node in reached for line in lines[node.lineno - 1 : node.end_lineno])

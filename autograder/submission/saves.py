"""Notice saves in a folder, and tell which code a task depends on."""

import contextlib
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from autograder.files import walk
from autograder.submission.sources import SOURCE_SUFFIXES
from autograder.submission.unpack import is_clutter

# Each source file's time and content, by its path in the folder.
Snapshot = dict[str, tuple[int, bytes]]

_POLL_SECONDS, _SETTLE_SECONDS = 0.08, 0.03
_IMPORT = re.compile(r"(?m)^.*(?:import|include)[^\n(]*(?:\([^()]*)?")
_DEFINITION = re.compile(r"(?m)^def (\w+).*(?:\n[ \t)].*|\n$)*")


def snapshot(folder: Path) -> Snapshot:
    """It reads the files: mounts send no events, their times are coarse, and NFS caches `stat`."""
    files = {}
    for place, folders, names in walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = [name for name in folders if not is_clutter(name)]
        for name in names:
            if name.lower().endswith((*SOURCE_SUFFIXES, ".ipynb")) and not is_clutter(name):
                path = Path(place, name)
                with contextlib.suppress(OSError):  # an editor is replacing it
                    if path.is_file():
                        content = path.read_bytes()
                        files[str(path.relative_to(folder))] = path.stat().st_mtime_ns, content
    return files


def wait_for_change(folder: Path, last: Snapshot) -> None:
    while snapshot(folder) == last:
        time.sleep(_POLL_SECONDS)


def settled(folder: Path) -> Snapshot:
    """A snapshot from when the editor has finished writing."""
    last = None
    while (now := snapshot(folder)) != last:
        last = now
        time.sleep(_SETTLE_SECONDS)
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
    definitions = defaultdict[str, str](str)
    for found in _DEFINITION.finditer(text):
        definitions[found[1]] += found[0].rstrip()
    reached = [definitions.pop(function, "")]
    for caller in reached:
        reached += [definitions.pop(w) for w in re.findall(r"\w+", caller) if w in definitions]
    return "\n".join(reached)

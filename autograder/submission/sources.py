"""Open a submission: unpack it, and decode its source files."""

import codecs
import contextlib
import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UsageError
from autograder.notebook.cells import Unreadable, is_notebook, notebook_of, read_notebook
from autograder.notebook.released import is_untouched
from autograder.submission.unpack import is_archive, unpack
from autograder.text import clip, decode

SOURCE_SUFFIXES = (".py", ".cu", ".cuh", ".h", ".hpp", ".ipynb")
LARGEST_SOURCE = 1 << 20
LARGEST_NOTEBOOK = 256 << 20  # with its outputs; its code has the limit of a source file
ALL_SOURCES = 32 << 20

_CODING = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]*?)coding[:=][ \t]*([-\w.]+)")


@dataclass(frozen=True)
class Submission:
    origin: Path
    folder: Path
    sources: Mapping[str, str]  # by path relative to `folder`
    notes: tuple[str, ...]
    damaged: bool = False  # an archive inside it could not be unpacked
    unread: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        """Of the source files' names and text, whatever the wrapping folders and the packing."""
        return _digest(self.sources)

    @property
    def digest_without_notebooks(self) -> str:
        """What version 0.1 stored as the digest, since it read no notebooks."""
        return _digest({path: text for path, text in self.sources.items() if not notebook_of(path)})

    def document(self, name: str) -> Path | None:
        """The file of this name in any letter case, or else the only one of its type."""
        suffix = Path(name).suffix.lower()
        found = [path for path in self.folder.rglob("*") if path.suffix.lower() == suffix]
        found = sorted((path for path in found if path.is_file()), key=lambda p: (len(p.parts), p))
        named = [path for path in found if Path(name).stem.lower() in path.stem.lower()]
        named.sort(key=lambda path: path.name.lower() != name.lower())
        return named[0] if named else found[0] if len(found) == 1 else None


@contextlib.contextmanager
def open_submission(origin: Path) -> Iterator[Submission]:
    """Unpack a folder, an archive or one source file into a folder that lasts for the block."""
    if origin.is_file() and origin.suffix.lower() not in SOURCE_SUFFIXES and not is_archive(origin):
        raise UsageError(
            f"{origin.name} is not a folder, a tar or zip archive, a source file or a notebook."
        )
    with tempfile.TemporaryDirectory(prefix="autograder-files-") as name:
        folder = Path(name)
        unpacked = unpack(origin, folder)
        notes = list(unpacked.notes)
        sources: dict[str, str] = {}
        size = 0
        paths = [path for path in folder.rglob("*") if path.suffix.lower() in SOURCE_SUFFIXES]
        for path in sorted(filter(Path.is_file, paths)):
            name = path.relative_to(folder).with_suffix(path.suffix.lower()).as_posix()
            try:
                found = (
                    _read_cells(path, name, len(paths) == 1)
                    if is_notebook(name)
                    else _read_file(path, name)
                )
            except Unreadable as reason:
                notes.append(f"Skipped {clip(path.name, 120)}: {reason}.")
                continue
            size += sum(map(len, found.values())) if is_notebook(name) else path.stat().st_size
            if size > ALL_SOURCES:
                raise UsageError(f"{origin.name} is refused: it has over 32 MiB of source files.")
            sources |= found
        yield Submission(origin.resolve(), folder, sources, tuple(notes[:20]), unpacked.damaged)


def _read_file(path: Path, name: str) -> dict[str, str]:
    if path.stat().st_size > LARGEST_SOURCE:
        raise Unreadable("a source file may have 1 MiB")
    return {name: read_source(path.read_bytes())}


def _read_cells(path: Path, name: str, alone: bool) -> dict[str, str]:
    """A released notebook that nobody has worked in is passed over, unless it is all there is."""
    if path.stat().st_size > LARGEST_NOTEBOOK:
        raise Unreadable("a notebook may have 256 MiB. Clear its outputs")
    if is_untouched(content := path.read_bytes()) and not alone:
        return {}
    found = read_notebook(name, content)
    if sum(map(len, found.values())) > LARGEST_SOURCE:
        raise Unreadable("a notebook's code may have 1 MiB")
    return {each: text for each, text in found.items() if each.endswith(SOURCE_SUFFIXES)}


def _digest(sources: Mapping[str, str]) -> str:
    files = sorted((Path(path).name, text) for path, text in sources.items())
    return hashlib.sha256(ascii(files).encode()).hexdigest()


def read_source(data: bytes) -> str:
    """Decode a source file. A `coding:` line is honoured, then changed to utf-8 to match."""
    legacy = "cp1252"
    if declared := _CODING.match(data[:400].decode("latin-1")):
        with contextlib.suppress(LookupError, UnicodeError):
            data.decode(declared[2])
            legacy = codecs.lookup(declared[2]).name
    text = _CODING.sub(r"\1coding: utf-8", decode(data, legacy))
    return text.encode(errors="replace").decode()

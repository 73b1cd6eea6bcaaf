"""Open a submission: unpack it, and decode its source files."""

import codecs
import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course.settings import Task
from autograder.errors import UsageError, machine_faults
from autograder.files import in_tmpdir, walk
from autograder.notebook.cells import Unreadable, is_notebook, notebook_of, read_notebook
from autograder.notebook.released import is_untouched
from autograder.submission import misnamed
from autograder.submission.archives import is_archive
from autograder.submission.unpack import Skipped, unpack
from autograder.submission.unread import HEAD, may_hold_work, stem_of, why_not_source, why_unread
from autograder.text import clip, counted, decode

SOURCE_SUFFIXES = (".py", ".cu", ".cuh", ".h", ".hpp", ".ipynb")
LARGEST_SOURCE = 1 << 20
LARGEST_NOTEBOOK = 256 << 20  # with its outputs; its code has the limit of a source file
ALL_SOURCES = 32 << 20
MOST_UNREAD = 20

_CODING = re.compile(r"\A((?:[^\n]*\n)??[ \t]*#[^\n]*?)coding[:=][ \t]*([-\w.]+)")


@dataclass(frozen=True)
class Submission:
    origin: Path
    folder: Path
    sources: Mapping[str, str]  # by path relative to `folder`
    notes: tuple[str, ...]
    damaged: bool = False  # an archive inside it could not be unpacked
    unread: tuple[str, ...] = ()  # files that may hold work and were not read; each has a note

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
def open_submission(origin: Path, tasks: Sequence[Task] = ()) -> Iterator[Submission]:
    """Unpack a folder, an archive or one source file into a folder that lasts for the block.

    The `tasks` only add to `unread` the files that are named like theirs, such as relu_kernel.docx.
    """
    with contextlib.ExitStack() as stack:
        with machine_faults(f"unpack {clip(origin.name, 120)} {in_tmpdir()}"):
            name = stack.enter_context(tempfile.TemporaryDirectory(prefix="autograder-files-"))
            submission = _read(origin, Path(name), tasks)
        yield submission


def _read(origin: Path, folder: Path, tasks: Sequence[Task]) -> Submission:
    skipped = unpack(origin, folder)
    files = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(path / name for path, _, names in walk(folder, _raise) for name in names)
    }
    named = {name: path for name, path in files.items() if path.suffix.lower() in SOURCE_SUFFIXES}
    sources, unread = _read_sources(origin, named)
    environments = tuple(name.removesuffix("pyvenv.cfg") for name in files if "/pyvenv.cfg" in name)
    others = {
        name: path
        for name, path in files.items()
        if name not in named and not name.startswith(environments)
    }
    renamed = _read_misnamed(others, sources)
    if origin.is_file() and not (named or renamed or is_archive(origin)):
        raise UsageError(
            f"{clip(origin.name, 120)} is not a folder, a zip, tar or 7z archive, "
            "a source file or a notebook."
        )
    read = {stem_of(name) for name in sources}
    expected = {stem_of(task.file) for task in tasks if task.entry}
    for name, path in others.items():
        if name in renamed:
            sources |= renamed[name]
        elif reason := why_unread(name, _head(path), read, expected):
            unread.append(Skipped(name, reason))
    harmless: list[Skipped] = []
    for each in skipped:
        matters = may_hold_work(each.path) or stem_of(each.path) in expected - read
        matters = matters and not each.path.startswith(environments)
        (unread if each.damaged or matters else harmless).append(each)
    unread.sort(key=lambda each: stem_of(each.path) not in expected)
    shown = [*unread[:MOST_UNREAD], *harmless[:10]]
    notes = [each.note for each in shown]
    if more := len(unread) + len(harmless) - len(shown):
        notes.append(f"Skipped {counted(more, 'more file')}.")
    for name in list(renamed)[:10]:
        notes.append(f"Read {clip(name, 120)} as {clip(misnamed.intended_name(name), 120)}.")
    names = tuple(clip(each.path, 120) for each in unread[:MOST_UNREAD])
    damaged = any(each.damaged for each in skipped)
    return Submission(origin.resolve(), folder, sources, tuple(notes), damaged, names)


def _raise(error: OSError) -> None:
    raise error


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def _read_sources(origin: Path, files: Mapping[str, Path]) -> tuple[dict[str, str], list[Skipped]]:
    sources: dict[str, str] = {}
    unread, size = [], 0
    for shown, path in files.items():
        name = shown.removesuffix(path.suffix) + path.suffix.lower()
        try:
            found = _read_source_file(path, name, alone=len(files) == 1)
        except Unreadable as reason:
            unread.append(Skipped(shown, str(reason)))
            continue
        size += sum(map(len, found.values())) if is_notebook(name) else path.stat().st_size
        if size > ALL_SOURCES:
            raise UsageError(f"{origin.name} is refused: it has over 32 MiB of source files.")
        sources |= found
    return sources, unread


def _read_misnamed(
    files: Mapping[str, Path], sources: Mapping[str, str]
) -> dict[str, dict[str, str]]:
    """The sources that each stands for. They get what room the others leave, up to 4 MiB."""
    found, room = {}, min(4 << 20, ALL_SOURCES - sum(map(len, sources.values())))
    for name, path in files.items():
        intended = misnamed.intended_name(name)
        if not intended or intended in files or len(os.fsencode(Path(intended).name)) > 255:
            continue
        if intended.endswith(".py") and b"def " not in _head(path).replace(b"\0", b""):
            continue
        with contextlib.suppress(Unreadable):
            found[name] = _read_source_file(path, intended, alone=False)
            if (room := room - sum(map(len, found[name].values()))) < 0:
                return {}
    return {name: found[name] for name in misnamed.unambiguous(found, sources)}


def _read_source_file(path: Path, name: str, *, alone: bool) -> dict[str, str]:
    if is_notebook(name):
        return _read_cells(path, name, alone)
    if path.stat().st_size > LARGEST_SOURCE:
        raise Unreadable("a source file may have 1 MiB")
    if reason := why_not_source(content := path.read_bytes()):
        raise Unreadable(reason)
    return {name: read_source(content)}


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
            codec = codecs.lookup(declared[2]).name
            if codec not in ("idna", "punycode"):  # for host names, and quadratic
                data.decode(codec)
                legacy = codec
    text = _CODING.sub(r"\1coding: utf-8", decode(data, legacy))
    return text.encode(errors="replace").decode()

"""Copy a folder or an archive, and the archives inside it, within stated limits."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import filetype

from autograder.course.layout import PRIVATE
from autograder.errors import UsageError
from autograder.text import clip, counted

_CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", PRIVATE}
_FORMATS = [filetype.get_type(ext=name) for name in ("zip", "gz", "bz2", "xz", "tar")]
_TAR_OPENERS: dict[str, Callable[..., Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "tar": open,
}
_ZIP_BASED = {".docx", ".xlsx", ".pptx", ".odt", ".ods", ".pt", ".pth", ".npz", ".whl", ".jar"}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
_LARGEST_READ = 64 << 20


@dataclass(frozen=True)
class Limits:
    """The defaults admit a stray virtual environment with CUDA: 7 GB in 30,000 files."""

    members: int = 200_000
    declared_bytes: int = 16 << 30  # all members, skipped ones included
    kept_bytes: int = 1 << 30
    nesting: int = 4


EXPORT_LIMITS = Limits(members=2_000_000, declared_bytes=256 << 30, kept_bytes=32 << 30)


@dataclass(frozen=True)
class Unpacked:
    notes: tuple[str, ...]  # on what was skipped
    damaged: bool  # an archive inside could not be unpacked


class PastLimit(UsageError):
    pass


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def unpack(source: Path, into: Path, limits: Limits | None = None) -> Unpacked:
    """Put the plain files of `source` under `into`.

    An archive inside becomes a folder of the same name. A lone file is copied as it is.
    """
    if not source.is_dir() and not source.is_file():
        raise UsageError(f"There is no folder or file {source}.")
    into.mkdir(parents=True, exist_ok=True)
    job = _Unpacker(source.name, limits or Limits())
    try:
        if source.is_dir():
            job.take(_folder_members(source, into), into, 0)
        elif is_archive(source):
            job.take(_archive_members(source), into, 1)
        else:
            job.take(iter([_file_member(source.resolve(), source.name)]), into, 0)
    except _DAMAGE as error:
        raise UsageError(f"Cannot unpack {source.name}: {clip(str(error), 200)}.") from error
    if len(job.notes) > 10:
        job.notes[10:] = [f"Skipped {counted(len(job.notes) - 10, 'more file')}."]
    return Unpacked(tuple(job.notes), job.damaged)


def unpack_export(source: Path, into: Path) -> tuple[dict[str, str], list[str]]:
    """Open a whole class's archive, and leave the archives inside it closed.

    Returns the notes on skipped files by their paths, and the paths of those among them that
    are damaged or too large. Such a file is left empty, so that its owner is not overlooked.
    """
    job = _ExportUnpacker(source.name, EXPORT_LIMITS)
    try:
        job.take(_archive_members(source), into, 1)
    except _DAMAGE as error:
        raise UsageError(f"Cannot unpack {source.name}: {clip(str(error), 200)}.") from error
    return job.skipped, job.lost


def is_archive(path: Path) -> bool:
    """Told by content, since Canvas renames x.tar.gz to x.tar-1.gz."""
    return path.suffix.lower() not in _ZIP_BASED and bool(filetype.match(path, _FORMATS))


@dataclass
class _Unpacker:
    name: str
    limits: Limits
    notes: list[str] = field(default_factory=list)
    members: int = 0
    declared: int = 0
    kept: int = 0
    damaged: bool = False

    def take(self, members: Iterator[_Member], into: Path, depth: int) -> None:
        self._limit(depth, self.limits.nesting, "levels of archives inside archives")
        for member in members:
            self.members += 1
            self.declared += member.size
            self._limit(self.members, self.limits.members, "files")
            self._limit(self.declared, self.limits.declared_bytes, "bytes when unpacked")
            path = PurePosixPath(unicodedata.normalize("NFC", member.name.replace("\\", "/")))
            if path.is_absolute() or ".." in path.parts:
                self._skip(member.name, "it would land outside the submission")
            elif not path.parts or any(map(is_clutter, path.parts)):
                continue
            elif len(path.parts) > 32 or max(len(os.fsencode(part)) for part in path.parts) > 255:
                self._skip(member.name, "its path is too long")
            elif member.open is None:
                self._skip(member.name, "links and special files are not followed")
            else:
                self.kept += member.size
                self._limit(self.kept, self.limits.kept_bytes, "bytes of files to keep")
                self._copy(member, into / path, depth)

    def _copy(self, member: _Member, target: Path, depth: int) -> None:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy = target.open("wb")
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            return self._skip(member.name, "a file and a folder share its name")
        try:
            with copy, (member.open and member.open()) or io.BytesIO() as content:
                while chunk := content.read(min(1 << 20, member.size - copy.tell())):
                    copy.write(chunk)
        except _DAMAGE:
            target.unlink()  # half a file would pass for the student's mistake
            raise
        self._open_inner(member, target, depth)

    def _open_inner(self, member: _Member, target: Path, depth: int) -> None:
        if is_archive(target):
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as aside:
                archive = target.rename(Path(aside, "archive"))
                try:
                    self.take(_archive_members(archive), target, depth + 1)
                except _DAMAGE as error:
                    self.damaged = True
                    self._skip(member.name, f"it cannot be unpacked ({clip(str(error), 100)})")

    def _skip(self, name: str, reason: str) -> None:
        self.notes.append(f"Skipped {clip(name, 120)}: {reason}.")

    def _limit(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise PastLimit(f"{self.name} is refused: it has more than {limit:,} {what}.")


@dataclass
class _ExportUnpacker(_Unpacker):
    skipped: dict[str, str] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)

    def _copy(self, member: _Member, target: Path, depth: int) -> None:
        try:
            if member.size <= Limits.kept_bytes:
                return super()._copy(member, target, depth)
            self.kept -= member.size
            reason = f"it has more than {Limits.kept_bytes:,} bytes"
        except (zipfile.BadZipFile, zlib.error) as error:  # a zip's other members are still good
            reason = f"it is damaged ({clip(str(error), 100)})"
        super()._copy(_Member(member.name, 0, None), target, depth)
        self._skip(member.name, reason)
        self.lost.append(member.name)

    def _open_inner(self, member: _Member, target: Path, depth: int) -> None:
        """That waits for each submission's own limits."""

    def _skip(self, name: str, reason: str) -> None:
        super()._skip(name, reason)
        self.skipped[name] = self.notes.pop()


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def _file_member(path: Path, name: str) -> _Member:
    status = path.lstat()
    plain = stat.S_ISREG(status.st_mode)
    return _Member(name, status.st_size, (lambda: path.open("rb")) if plain else None)


def _folder_members(root: Path, destination: Path) -> Iterator[_Member]:
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        if (here != root and "pyvenv.cfg" in files) or here.samefile(destination):
            folders.clear()
            continue
        links = [name for name in folders if (here / name).is_symlink()]
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for name in sorted(files + links):
            yield _file_member(here / name, str((here / name).relative_to(root)))


def _archive_members(path: Path) -> Iterator[_Member]:
    form = filetype.match(path, _FORMATS).extension
    return _zip_members(path) if form == "zip" else _tar_members(_TAR_OPENERS[form](path, "rb"))


class _Bounded:
    """A file that refuses huge reads: both libraries load a header whole, at any size it claims."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_READ:
            raise PastLimit(f"An archive is refused: its index is over {_LARGEST_READ:,} bytes.")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _zip_members(path: Path) -> Iterator[_Member]:
    with path.open("rb") as file:
        bounded: Any = _Bounded(file)
        try:
            archive = zipfile.ZipFile(bounded)
        except (NotImplementedError, ValueError) as error:
            raise zipfile.BadZipFile(str(error)) from error
        for info in archive.infolist():
            if info.flag_bits & 1:
                raise zipfile.BadZipFile("it is protected by a password")
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it uses a rare compression method; zip it again plainly")
            if not info.filename.endswith(("/", "\\")):
                link = stat.S_ISLNK(info.external_attr >> 16)
                opener = None if link else partial(archive.open, info)
                yield _Member(_zip_name(info), info.file_size, opener)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without setting the flag that says so."""
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    bounded: Any = _Bounded(file)
    with file, tarfile.open(fileobj=bounded, mode="r:", errors="replace") as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with the count
            if info.isdir():
                yield _Member(".", 0, None)  # counted, and otherwise ignored
            else:
                opener = partial(archive.extractfile, info) if info.isfile() else None
                yield _Member(info.name, info.size, opener)

"""Copy a folder or an archive, and the archives inside it, within stated limits."""

import contextlib
import io
import os
import stat
import tempfile
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from autograder.course.layout import PRIVATE
from autograder.errors import UsageError, machine_fault, machine_faults
from autograder.files import remove_tree, walk
from autograder.submission.archives import (
    Damaged,
    Member,
    Members,
    PastLimit,
    format_of,
    is_archive,
    is_damage,
    members_of,
)
from autograder.submission.pack import DEEPEST
from autograder.text import clip

_CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", PRIVATE}
_LONGEST_PATH = 3000  # in bytes, which leaves room for a worker's folder within the system's 4,096


@dataclass(frozen=True)
class Limits:
    """The defaults admit a stray virtual environment with CUDA: 7 GB in 30,000 files."""

    members: int = 200_000
    declared_bytes: int = 16 << 30  # all members, skipped ones included
    kept_bytes: int = 1 << 30
    nesting: int = 4
    inner_7z: int = 20  # each takes a process


EXPORT_LIMITS = Limits(members=2_000_000, declared_bytes=256 << 30, kept_bytes=32 << 30)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    damaged: bool = False  # it is an archive, and could not be unpacked

    @property
    def note(self) -> str:
        return f"Skipped {clip(self.path, 120)}: {self.reason}."


def unpack(source: Path, into: Path, limits: Limits | None = None) -> list[Skipped]:
    """Put the plain files of `source` under `into`.

    An archive inside becomes a folder of the same name. A lone file is copied as it is.
    """
    job = _Unpacker(source.name, limits or Limits(), into)
    with _refusing_damage(source):
        if not source.is_dir() and not source.is_file():
            raise UsageError(f"There is no folder or file {source}.")
        into.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            job.take(_folder_members(source, into), into, 0)
        elif is_archive(source):
            job.take(members_of(source, source.name), into, 1)
        else:
            job.take((_file_member(path, source.name) for path in [source.resolve()]), into, 0)
    return job.skipped


def unpack_export(source: Path, into: Path) -> tuple[dict[str, str], list[str]]:
    """Open a whole class's archive, and leave the archives inside it closed.

    Returns the notes on skipped files by their paths, and the paths of those among them that
    are damaged or too large. Such a file is left empty, so that its owner is not overlooked.
    """
    job = _ExportUnpacker(source.name, EXPORT_LIMITS, into)
    with machine_faults(f"unpack {source.name} into {into}"), _refusing_damage(source):
        job.take(members_of(source, source.name), into, 1)
    return {each.path: each.note for each in job.skipped}, job.lost


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


@contextlib.contextmanager
def _refusing_damage(source: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_damage(error):
            raise
        raise UsageError(f"Cannot unpack {clip(source.name, 120)}: {_cause(error)}.") from error


def _cause(error: Exception) -> str:
    return clip(getattr(error, "strerror", None) or str(error) or "it is cut short", 100)


@dataclass
class _Unpacker:
    name: str
    limits: Limits
    root: Path
    skipped: list[Skipped] = field(default_factory=list)
    members: int = 0
    declared: int = 0
    kept: int = 0
    inner_7z: int = 0

    def take(self, members: Members, into: Path, depth: int) -> None:
        self._limit(depth, self.limits.nesting, "levels of archives inside archives")
        with contextlib.closing(members):
            for member in members:
                self.members += 1
                self.declared += member.size
                self._limit(self.members, self.limits.members, "files")
                self._limit(self.declared, self.limits.declared_bytes, "bytes when unpacked")
                if reason := self._place(member, into, depth):
                    self._skip(member, into, reason)

    def _place(self, member: Member, into: Path, depth: int) -> str:
        """Returns why the member was skipped, if anyone should hear of that."""
        if len(member.name) > 4 * _LONGEST_PATH:
            return "its path is too long"
        path = PurePosixPath(unicodedata.normalize("NFC", member.name.replace("\\", "/")))
        if path.is_absolute() or ".." in path.parts:
            return "it would land outside the submission"
        if not path.parts and member.open and member.size:
            raise Damaged("a file in it has no name")
        if not path.parts or any(map(is_clutter, path.parts)):
            return ""
        encoded = str(into / path).encode(errors="replace")
        longest = max(map(len, encoded.split(b"/")))
        if len(path.parts) > DEEPEST or longest > 255 or len(encoded) > _LONGEST_PATH:
            return "its path is too long"
        if member.open is None:
            return "links and special files are not followed"
        self.kept += member.size
        self._limit(self.kept, self.limits.kept_bytes, "bytes of files to keep")
        try:
            reason = self._copy(member, into / path)
        except PermissionError:
            return "it may not be read"
        if not reason:
            self._open_inner(into / path, depth)
        return reason

    def _copy(self, member: Member, target: Path) -> str:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            copy = target.open("wb")
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            return "a file and a folder share its name"
        except ValueError:
            return "no file can have its name"
        except PermissionError as error:  # of our own folder, and so no fault of the member
            raise machine_fault(error) from error
        try:
            with copy, (member.open and member.open()) or io.BytesIO() as content:
                while chunk := content.read(min(1 << 20, member.size - copy.tell()) or 1):
                    if copy.tell() + len(chunk) > member.size:
                        break  # a file in a folder has grown meanwhile
                    copy.write(chunk)
        except Exception:
            target.unlink()  # half a file would pass for the student's mistake
            raise
        return ""

    def _open_inner(self, target: Path, depth: int) -> None:
        if not is_archive(target):
            return
        form = format_of(target)
        self.inner_7z += form == "7z"
        self._limit(self.inner_7z, self.limits.inner_7z, "7z archives")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as aside:
            archive = target.rename(Path(aside, "archive"))
            try:
                self.take(members_of(archive, target.name), target, depth + 1)
            except Exception as error:
                if not is_damage(error):
                    raise
                # With one checksum for all, the files that came out may be garbled.
                if form not in ("zip", "tar"):
                    remove_tree(target)
                name = target.relative_to(self.root).as_posix()
                reason = f"it cannot be unpacked ({_cause(error)})"
                self.skipped.append(Skipped(name, reason, damaged=True))

    def _skip(self, member: Member, into: Path, reason: str) -> None:
        name = member.name if len(member.name) <= 4 * _LONGEST_PATH else clip(member.name, 1000)
        folder = "" if into == self.root else f"{into.relative_to(self.root).as_posix()}/"
        self.skipped.append(Skipped(folder + name, reason))

    def _limit(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise PastLimit(f"{self.name} is refused: it has more than {limit:,} {what}.")


@dataclass
class _ExportUnpacker(_Unpacker):
    lost: list[str] = field(default_factory=list)

    def _copy(self, member: Member, target: Path) -> str:
        try:
            if member.size <= Limits.kept_bytes:
                return super()._copy(member, target)
            self.kept -= member.size
            reason = f"it has more than {Limits.kept_bytes:,} bytes"
        except Exception as error:
            if not (member.independent and is_damage(error)):
                raise
            reason = f"it is damaged ({_cause(error)})"
        super()._copy(Member(member.name, 0, None), target)
        self.lost.append(member.name)
        return reason

    def _open_inner(self, target: Path, depth: int) -> None:
        """That waits for each submission's own limits."""


def _file_member(path: Path, name: str) -> Member:
    try:
        status = path.lstat()
    except PermissionError as error:
        return _locked(name, error)
    opener = (lambda: path.open("rb")) if stat.S_ISREG(status.st_mode) else None
    return Member(name, status.st_size, opener)


def _locked(name: str, error: OSError) -> Member:
    def refuse() -> None:
        raise error

    return Member(name, 0, refuse)


def _folder_members(root: Path, destination: Path) -> Members:
    errors: list[OSError] = []
    for here, folders, files in walk(root, errors.append):
        if (here != root and "pyvenv.cfg" in files) or here.samefile(destination):
            folders.clear()
            continue
        inside = here.relative_to(root)
        # A folder past the limits stands for all that it holds, and is skipped as too long a path.
        too_deep = len(inside.parts) >= DEEPEST or len(os.fsencode(here)) > _LONGEST_PATH
        unopened = {name for name in folders if too_deep or os.path.islink(here / name)}
        folders[:] = sorted(name for name in folders if not (is_clutter(name) or name in unopened))
        for name in sorted([*files, *unopened]):
            yield _file_member(here / name, str(inside / name))
    for error in errors:
        if not isinstance(error, PermissionError) or Path(error.filename) == root:
            raise error
        yield _locked(os.path.relpath(error.filename, root), error)

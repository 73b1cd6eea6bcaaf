"""Tell an archive by its content, and list its members. Nothing here writes a file."""

import bz2
import contextlib
import gzip
import importlib
import io
import json
import lzma
import re
import signal
import stat
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import filetype

from autograder.errors import GraderError, UsageError, is_machine_fault

_FORMATS = [filetype.get_type(ext=name) for name in ("zip", "gz", "bz2", "xz", "7z", "tar")]
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # the second is pzstd's
_ZIPPED_DATA = {".pt", ".pth", ".npz", ".whl", ".jar"}
_ZIPPED_DOCUMENTS = {".docx", ".xlsx", ".pptx", ".odt", ".ods", ".pages"}
_COMPRESSED = r"(?i)(-\d+| ?\(\d+\))?\.(gz|bz2|xz|zstd?)$"
_COMPRESSED_DATA = re.compile(r"(?i)(\.(csv|tsv|jsonl?|log|npy|pkl|pickle|bin)|-ubyte)\.\w+$")
_LARGEST_READ = 64 << 20


class PastLimit(UsageError):
    pass


class Damaged(Exception):
    """Its message says how, as the end of a sentence."""


@dataclass(frozen=True)
class Member:
    name: str  # "." for what is counted against the limits, and otherwise ignored
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device
    independent: bool = False  # if it is damaged, the others can still be read


Members = Generator[Member, None, None]


def is_damage(error: Exception) -> bool:
    """The libraries raise nearly any error for a damaged archive, so this names what is not one."""
    if isinstance(error, OSError):
        return not is_machine_fault(error)
    return not isinstance(error, UsageError | GraderError | MemoryError)


def is_archive(path: Path) -> bool:
    """Told by content, since extensions get changed and lost. Documents and data are not meant."""
    form = format_of(path)
    if path.suffix.lower() in _ZIPPED_DATA or (
        form != "zip" and _COMPRESSED_DATA.search(path.name)
    ):
        return False
    return not _is_document(path) if form == "zip" else bool(form)


def format_of(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(512)
    found = filetype.match(head, _FORMATS)
    return "zst" if head.startswith(_ZSTD) else found.extension if found else ""


def members_of(path: Path, name: str) -> Members:
    """`name` is the archive's own. Each member must be read before the next is asked for."""
    form = format_of(path)
    if form in ("zip", "7z"):
        return _zip_members(path) if form == "zip" else _7z_members(path)
    return _tar_members(path.open("rb")) if form == "tar" else _compressed(path, name, form)


def _is_document(path: Path) -> bool:
    """Office's files are zips. One that holds code or an archive was only given their name."""
    by_name = path.suffix.lower() in _ZIPPED_DOCUMENTS
    try:
        names = [member.name for member in _zip_members(path)]
    except Exception as error:
        if is_damage(error) or isinstance(error, PastLimit):
            return by_name
        raise
    if any(re.search(r"(?i)\.(py|ipynb|cu|zip|gz|tgz|tar|7z|zst)$", name) for name in names):
        return False
    return by_name or "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names)


class _Bounded:
    """A file that refuses huge reads: both libraries load a header whole, at any size it claims."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.last_read = b""

    def read(self, size: int = -1) -> bytes:
        if size > _LARGEST_READ:
            raise PastLimit(f"An archive is refused: its index is over {_LARGEST_READ:,} bytes.")
        self.last_read = self._file.read(size if size >= 0 else _LARGEST_READ)
        return self.last_read

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _zip_members(path: Path) -> Members:
    with path.open("rb") as file:
        bounded: Any = _Bounded(file)
        try:
            archive = zipfile.ZipFile(bounded)
        except zipfile.BadZipFile as error:  # which it also raises if the disk fails
            if isinstance(cause := error.__context__, OSError) and is_machine_fault(cause):
                raise cause from None
            raise
        except UnicodeError as error:
            raise Damaged("a name in its index is damaged") from error
        for info in archive.infolist():
            if info.flag_bits & 1:
                raise Damaged("it is protected by a password")
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Damaged("it uses a rare compression method; zip it again plainly")
            # A folder has no content, so this one is a file whose name has lost its end.
            if info.file_size or not info.filename.endswith(("/", "\\")):
                link = stat.S_ISLNK(info.external_attr >> 16)
                opener = None if link else partial(_open_zipped, archive, info)
                yield Member(_zip_name(info), info.file_size, opener, independent=True)


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except UnicodeError as error:
        raise Damaged("a file's name is damaged") from error


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without setting the flag that says so."""
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _compressed(path: Path, name: str, form: str) -> Members:
    """A tar archive, or else a single file, as in relu_kernel.py.gz."""
    library: Any = _zstd() if form == "zst" else {"gz": gzip, "bz2": bz2, "xz": lzma}[form]
    with library.open(path, "rb") as file:
        is_tar = _is_tar_header(file.read(tarfile.BLOCKSIZE))
        file.seek(0)
        if is_tar:
            yield from _tar_members(file)
            return
        content = file.read(_LARGEST_READ + 1)  # only reading it tells its size
    if len(content) > _LARGEST_READ:
        yield Member(".", len(content), None)
        raise Damaged(
            f"a compressed file that is no tar archive may have {_LARGEST_READ >> 20} MiB"
        )
    inner = re.sub(_COMPRESSED, "", re.sub(r"(?i)\.tgz$", ".tar", name))
    yield Member(inner, len(content), partial(io.BytesIO, content))


def _zstd() -> Any:
    try:
        return importlib.import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        )
    except ImportError as error:
        raise GraderError(f"Cannot read .zst files: {error}. Run `make setup`.") from error


def _is_tar_header(block: bytes) -> bool:
    with contextlib.suppress(tarfile.HeaderError):
        return bool(tarfile.TarInfo.frombuf(block, "utf-8", "replace"))
    return False


def _tar_members(file: IO[bytes]) -> Members:
    bounded: Any = _Bounded(file)
    with file, tarfile.open(fileobj=bounded, mode="r:", errors="replace") as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with the count
            if info.size < 0:
                raise Damaged("a file in it has a negative size")
            if (header := info.offset_data - info.offset) > 1 << 14:
                yield Member(".", header, None)
            if info.isdir():
                yield Member(".", 0, None)
            else:
                opener = partial(archive.extractfile, info) if info.isfile() else None
                yield Member(info.name, info.size, opener)
        if bounded.last_read.strip(b"\0"):  # tarfile takes a damaged header for the end
            raise Damaged("a header in it is damaged")
        try:
            while padding := file.read(1 << 20):  # the checksum comes after it
                yield Member(".", len(padding), None)
        except gzip.BadGzipFile as error:
            if not str(error).startswith("Not a gzipped file"):  # stray bytes after a good checksum
                raise


class _Part(io.RawIOBase):
    """The next `left` bytes of a pipe."""

    def __init__(self, pipe: IO[bytes], left: int, on_end: Callable[[], None]) -> None:
        self._pipe, self.left, self._on_end = pipe, left, on_end

    def read(self, size: int = -1) -> bytes:
        wanted = self.left if size < 0 else min(size, self.left)
        if len(chunk := self._pipe.read(wanted)) < wanted:
            self._on_end()
            raise Damaged("it is cut short")
        self.left -= wanted
        return chunk


def _7z_members(path: Path) -> Members:
    command = [sys.executable, str(Path(__file__).with_name("read_7z.py")), str(path.absolute())]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as reader:
        assert reader.stdout is not None
        try:
            while line := reader.stdout.readline().strip():
                name, size, plain = json.loads(line)
                part: Any = _Part(reader.stdout, size, partial(_check_7z, reader))
                yield Member(name, size, partial(lambda it: it, part) if plain else None)
                while part.left:
                    part.read(1 << 20)
            _check_7z(reader)
        finally:
            reader.kill()


def _check_7z(reader: subprocess.Popen[bytes]) -> None:
    """See read_7z.py for its exit statuses."""
    said = reader.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
    if reader.returncode in (1, -9, -signal.SIGTERM, -signal.SIGINT):  # Windows has no SIGKILL
        raise GraderError(f"Cannot read .7z files here: {said or 'the reader was killed'}.")
    if reader.returncode:
        raise Damaged(said if reader.returncode == 4 else "its reader crashed, or took too long")

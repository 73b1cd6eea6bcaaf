"""Tell which of the files that were not read as sources may hold a student's work."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

import filetype

from autograder.text import decode

HEAD = 1 << 16  # how much of a file is looked at
KERNEL = re.compile(r"(?m)^\+?[ \t]*@(triton\.)?jit\b")  # the plus is a patch's

_CODE = re.compile(r"(?i)\.(pyw?|ipynb|cuh?)(?![a-z])")  # anywhere in a name: relu.py.pdf
_ARCHIVE = re.compile(
    r"(?i)\.(zipx?|z\d\d|rar|7z|tar|t[gbx]z2?|tzst|gz|bz2|xz|zstd?|lz4?|lzma|z|cab|iso|dmg|sitx?"
    r"|001|gpg|enc|bundle|crdownload|part)$"
)
_UNOPENED = [filetype.get_type(ext=name) for name in ("rar", "cab", "lz", "lz4")]
_DOCUMENTS = {".doc", ".docx", ".odt", ".pages", ".rtf", ".pdf", ".htm", ".html", ".mhtml", ".pyc"}
_SHORTCUTS = {".lnk", ".url", ".webloc", ".gdoc"}
_BACKUP = re.compile(r"(?i)(~|\.(bak|orig|old|save|pyc)|:Zone\.Identifier)$")
_DATA = re.compile(r"(?i)\.(csv|tsv|log|out|err|npy|pkl|bin|jsonl?)\.(gz|bz2|xz|zst)$|-ubyte\.gz$")
_NOT_WORK = {".csv", ".tsv", ".log", ".out", ".err", ".lprof", ".prof", ".toml"}
_PROSE = re.compile(
    r"(?i)read_?me|report|write[-_ ]?up|handout|licen[cs]e|(?<![a-z])notes?(?![a-z])"
)
_NOT_SOURCE = {
    b"version https://git-lfs": "it is a git-lfs pointer, not the file itself",
    b"{\\rtf": "it is rich text, not plain text",
    b"%PDF-": "it is a PDF",
    b"PK\3\4": "it is a document, not plain text",
    b"\xd0\xcf\x11\xe0": "it is a document, not plain text",
    b"Rar!\x1a": "it is a rar archive",
    b"<!DOCTYPE html": "it is a web page",
    b"book\0\0\0\0mark": "it is an alias of a file",
}
_AS_ARCHIVE = "it is damaged, or not a zip, tar or 7z archive. Hand in a zip"
_AS_CODE = "it may hold code, but is not read under this name. Hand code in as a source file"


def why_not_source(content: bytes) -> str:
    """For a file that is named like a source, and is something else."""
    start = content[:200].lstrip()
    if re.match(rb'\{\s*"(cells|nbformat)"\s*:', start):
        return "it is a notebook. End its name in .ipynb"
    return next((why for magic, why in _NOT_SOURCE.items() if start.startswith(magic)), "")


def is_prose(name: str) -> bool:
    """A README, notes or a report, which may well quote code."""
    return bool(_PROSE.search(name)) and not _CODE.search(name)


def stem_of(path: str) -> str:
    """`Relu Kernel (1).py.txt` and `relu_kernel.py` have the same one."""
    first = PurePosixPath(path).name.partition(".")[0].lower()
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(-\d{1,2}|\(\d+\)| copy)$", "", first)))


def may_hold_work(path: str) -> bool:
    """By name alone, for what was not even copied. With no suffix, it may be a folder."""
    name = PurePosixPath(path.replace("\\", "/")).name
    is_code = _CODE.search(name) or name.lower().endswith((".h", ".hpp"))
    is_archive = _ARCHIVE.search(name) and not _DATA.search(name)
    return bool(is_code or is_archive or ("." not in name and not is_prose(name)))


def why_unread(path: str, head: bytes, read: Collection[str], expected: Collection[str]) -> str:
    """What to tell the student of this file. Empty for clutter, data, plots and prose.

    `read` and `expected` are the stems of the sources, and of the tasks' files if known.
    """
    name, suffix, stem = PurePosixPath(path).name, PurePosixPath(path).suffix.lower(), stem_of(path)
    if (_ARCHIVE.search(name) and not _DATA.search(name)) or filetype.match(head, _UNOPENED):
        return _AS_ARCHIVE
    if is_prose(name) or suffix in _NOT_WORK or (_BACKUP.search(name) and stem in read):
        return ""
    if suffix in _SHORTCUTS:
        return "it is a link, and links are not followed"
    words = stem.split("_")
    named = any("_".join(words[start:]) in expected for start in range(len(words)))
    named = named or (not expected and bool(re.search(r"^task\d|kernel$", stem)))
    if _CODE.search(name) or (suffix in _DOCUMENTS and (named or stem in read)):
        return _AS_CODE
    if suffix in _DOCUMENTS:
        return ""
    if named and head.startswith(tuple(_NOT_SOURCE)) and suffix in ("", ".txt"):
        return _AS_CODE
    text = decode(head) if named or b"jit" in head.replace(b"\0", b"") else ""
    in_notebook = '"cell_type"' in text and "@triton.jit" in text
    has_code = KERNEL.search(text) or in_notebook or (named and re.search(r"(?m)^def \w", text))
    return _AS_CODE if has_code else ""

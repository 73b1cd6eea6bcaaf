"""`make submit` where Triton cannot run: pack the files, and mark them untested.

The Python that comes with macOS is 3.9, which has no TOML parser and cannot import most of this
package. So the three settings that packing needs are read by pattern.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from autograder.course.handin_name import handin_name
from autograder.errors import GraderError, UsageError
from autograder.submission import pack

_MARK = b"Packed on a machine that cannot run Triton. No test was run on these files.\n"


def main(root: Path, arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="make submit")
    parser.add_argument("hw", nargs="?")
    parser.add_argument("--name")
    chosen = parser.parse_args(arguments)
    try:
        return _submit(root, chosen.hw, chosen.name)
    except (UsageError, GraderError, OSError) as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 3 if isinstance(error, GraderError) else 2


def texts(path: Path, key: str) -> list[str]:
    """Every one-line string that a TOML file gives to this key."""
    pattern = rf"""(?m)(?:^|^[^#\n]*[{{,])[ \t]*{key}[ \t]*=[ \t]*(["'])(.*?)\1"""
    text = path.read_bytes().replace(b"\0", b"").decode("utf-8-sig", "ignore")  # UTF-16 has NULs
    return [value for _, value in re.findall(pattern, text.replace("\r", "\n"))]


def _submit(root: Path, hw: str | None, name: str | None) -> int:
    course = root / "course.toml"
    hw = (hw or "".join(texts(course, "current"))).lower()
    if not hw:
        raise UsageError(f"{course} names no current assignment. Choose one with HW=.")
    folders = [path.parent for path in sorted(root.glob("assignments/*/assignment.toml"))]
    words = {folder: folder.name.split("_")[0] for folder in folders}
    folder = next((folder for folder in folders if hw in (folder.name, words[folder])), None)
    if folder is None:
        raise UsageError(f"There is no assignment {hw}. Choose from: {', '.join(words.values())}.")
    pattern = "".join(texts(course, "handin")) or "{name}-{assignment}"
    stem = handin_name(pattern, name, words[folder])
    expected = list(dict.fromkeys(texts(folder / "assignment.toml", "file")))
    files = pack.gather(folder, expected)
    tarball, zipped = pack.write_archives({**files, "UNTESTED.txt": _MARK}, root / "out", stem)
    print(f"Packed {', '.join(files)}\n  {tarball}\n  {zipped} (for Gradescope)")
    packed = {Path(path).name.lower() for path in files}
    missing = [file for file in expected if file.lower() not in packed]
    if any(name.endswith(".ipynb") for name in packed):  # only grading can tell what is in it
        missing = [file for file in missing if not file.endswith(".py")]
    for file in missing:
        print(f"There is no {file} in {folder}.")
    print(
        "UNTESTED: Triton does not run on this system, so no test was run and no page counted.\n"
        "`make test` shows how to start the dev container, where `make submit` does both."
    )
    return int(bool(missing))

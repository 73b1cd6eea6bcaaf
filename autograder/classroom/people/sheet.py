"""CSV files as spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UsageError
from autograder.text import decode, printable

LARGEST = 16 << 20
_END = "end"  # added as a last row, which an unclosed quotation mark would swallow


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]  # all of them, titles included
    top: int  # the header's index
    delimiter: str

    @property
    def columns(self) -> list[str]:
        return [label(cell) for cell in self.rows[self.top]]

    def records(self) -> Iterable[tuple[int, dict[str, str]]]:
        """Each filled row below the header: its number in a spreadsheet, and its filled cells."""
        columns = self.columns
        for number, row in enumerate(self.rows[self.top + 1 :], self.top + 2):
            names = columns + [""] * len(row)
            cells = {
                name: plain(cell) for name, cell in zip(names, row, strict=False) if plain(cell)
            }
            if cells and not (label(row[0]) == columns[0] and [*map(label, row)] == columns):
                yield number, cells


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Sheet:
    try:
        if path.stat().st_size > LARGEST:
            raise UsageError(f"{path} is refused: it has more than {LARGEST >> 20} MiB.")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f"{path} is a workbook. Save it as CSV.")
    text = decode(data).rstrip("\n") + f"\n{_END}"
    # The delimiter is the one that yields the known header. A sniffer has no such knowledge, and
    # is misled by decimal commas, short rows and punctuation in headings.
    found = [sheet for each in ",;\t|" if (sheet := _parse(text, each, is_header))]
    if not found:
        raise UsageError(f"{path} has no header row with {wanted}.")
    sheet = max(found, key=lambda sheet: len(sheet.columns))
    if sheet.rows.pop() != [_END]:
        raise UsageError(f"{path}, row {len(sheet.rows) + 1}: a quotation mark is never closed.")
    return sheet


def require_unique(path: Path, columns: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise UsageError(f"{path} has two columns called {twice[0]!r}.")


def _parse(text: str, delimiter: str, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None
    headers = (i for i, row in enumerate(rows[:50]) if is_header([label(cell) for cell in row]))
    top = max(headers, key=lambda i: sum(map(bool, rows[i])), default=None)
    return None if top is None else Sheet(rows, top, delimiter)


def label(heading: str) -> str:
    """A heading's words, without letter case, punctuation, or a maximum in brackets."""
    text = unicodedata.normalize("NFKC", plain(heading)).lower()
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\(\s*max.*", "", text)))


def number(cell: str) -> float | None:
    """With a decimal point or a decimal comma: no mark is large enough for thousands."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    match = re.fullmatch(r"[-+]?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?", text)
    return float(match[0].replace(",", ".")) if match else None


def safe(text: str) -> str:
    """Text that a spreadsheet will not take for a formula, whichever delimiter it expects."""
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", " ".join(printable(text).split()))


def as_csv(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    content = text.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # or Excel garbles the accents


def plain(cell: str) -> str:
    text = re.sub("[\u200b\u200e\u200f\ufeff]", "", unicodedata.normalize("NFC", cell))
    return re.sub(r"""^="(.*)"$|^'(?=[-=+@\d])""", r"\1", text.replace("\xa0", " ").strip())

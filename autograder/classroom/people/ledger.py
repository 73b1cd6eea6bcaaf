"""Tie each entry of marks.csv to the version of the work that it was made for. Pure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autograder.classroom.people.marks import EXCUSED, EXTENSION, Row
from autograder.classroom.store.records import Ledger

_MIXED = "mixed"  # equals no version


def stamped(ledger: Ledger, rows: Sequence[Row]) -> Ledger:
    """A new or changed entry was made for the version of the work that staff last saw."""
    # The record of an entry that has gone is kept, since a paste may bring the entry back.
    filled = {_place(row, column) for row in rows for column in row.entries}
    entries = {k: v for k, v in ledger.entries.items() if k.partition(" = ")[0] not in filled}
    written = set(ledger.written)
    for row in rows:
        seen = _one({ledger.shown[n] for n in row.people if n in ledger.shown})
        cell = row.text.get("work", "")
        by_column = dict(re.findall(r"(\w[^,:]*): ([^,]+)", cell))
        foreign = cell and _place(row, cell) not in written  # an older copy, or another folder's
        for column in row.entries:
            assumed = by_column.get(column, cell) if foreign else seen
            if version := ledger.entries.get(_name(row, column), assumed):
                entries[_name(row, column)] = version
    return replace(ledger, entries=entries)


def versions_of(ledger: Ledger, row: Row, column: str, version: str) -> tuple[str, str]:
    """The one that an entry was made for, and today's, as far as they matter to its column.

    A replacement by staff, which follows the + of a version, outdates only overrides.
    """
    old = ledger.entries.get(_name(row, column), version)
    if column.startswith("override"):
        return old, version
    return old.partition("+")[0], version.partition("+")[0]


def is_stale(ledger: Ledger, row: Row, column: str, version: str) -> bool:
    old, new = versions_of(ledger, row, column, version)
    return old != new


def can_go_stale(row: Row, column: str) -> bool:
    """An extension and an excuse are a person's, whatever that person hands in."""
    return column != EXTENSION and row.entries[column] != EXCUSED


def work_cell(ledger: Ledger, row: Row, versions: Mapping[int, str]) -> str:
    """The version that the row's entries are for, so that the file is a whole backup."""
    now = _one({versions[n] for n in row.people if n in versions})
    columns = [column for column in row.entries if can_go_stale(row, column)]
    if not any(is_stale(ledger, row, column, now) for column in columns):
        return now
    versions_by_column = {c: ledger.entries.get(_name(row, c), now) for c in columns}
    if (version := _one(set(versions_by_column.values()))) != _MIXED:
        return version
    return ", ".join(f"{column}: {each}" for column, each in versions_by_column.items())


def with_written(ledger: Ledger, cells: Iterable[tuple[Row, str]]) -> Ledger:
    """Record each row's `work` cell."""
    return replace(ledger, written=tuple(_place(row, cell) for row, cell in cells))


def listing(rows: Sequence[Row]) -> dict[str, str]:
    """Each entry for people to read, by its place. Where one vanishes, staff are told."""
    return {
        _place(row, column): f"{column} {row.text[column]} for {row.label}"
        for row in rows
        for column in row.entries
    }


def _place(row: Row, column: str) -> str:
    """By people, since a row may call them by another key or id later."""
    return f"{sorted(row.people)}: {column}"


def _name(row: Row, column: str) -> str:
    return f"{_place(row, column)} = {row.entries[column]}"


def _one(versions: set[str]) -> str:
    return _MIXED if len(versions) > 1 else min(versions, default="")

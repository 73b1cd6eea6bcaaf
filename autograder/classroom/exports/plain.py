"""A plain folder of archives or repositories, each named after its student."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.handin import (
    ARCHIVE_SUFFIX,
    Handin,
    Person,
    archive_stem,
    clean_name,
    latest,
    name_words,
)
from autograder.course.layout import Assignment


def read_plain(entries: Sequence[Path], assignment: Assignment, pattern: str) -> list[Handin]:
    """`x (2).zip` is a resubmission of `x.zip`. `x-2` is one only after the hand-in pattern."""
    form = re.escape(archive_stem(pattern).replace("{assignment}", assignment.name))
    form = form.replace(re.escape("{name}"), "(?P<who>.+)", 1).replace(r"\-", "[-_ ]")
    versions: dict[str, list[tuple[int, Handin]]] = defaultdict(list)
    for path in entries:
        name = clean_name(path.name)
        who = re.sub(r" ?\(\d+\)$", "", re.sub(ARCHIVE_SUFFIX + r"|\.ipynb$", "", name))
        copy = re.search(r"(?:\.tar-|\()(\d{1,4})\)?(?:\.\w+)*$", name)
        version = int(copy[1]) if copy else 0
        fit = re.fullmatch(form + r"(?:[-_ ]v?(?P<copy>\d{1,2}))??", who, re.I)
        if fit and "who" in fit.groupdict() and not form.endswith(".+)"):
            who, version = fit["who"], version or int(fit["copy"] or 0)
        handin = Handin((Person(who or name),), {name: str(path)})
        # Names that differ in accents or case may be two people, unless one is a numbered copy.
        versions["-".join(name_words(who))].append((version, handin))
    handins = []
    for found in versions.values():
        if len(dict(found)) == len(found):
            handins.append(latest([handin for _, handin in sorted(found, key=lambda v: v[0])]))
        else:
            doubt = "Several hand-ins have nearly this name. Remove any that should not count."
            handins += [replace(handin, doubts=(doubt,)) for _, handin in found]
    return handins

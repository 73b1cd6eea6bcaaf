"""A class's archive, unpacked in the store once for as long as it stays the same."""

import os
from dataclasses import replace
from pathlib import Path

from autograder.classroom.exports.handin import Handin
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import Export
from autograder.errors import UsageError
from autograder.files import fingerprint, remove_tree, walk
from autograder.submission.unpack import is_archive, is_clutter, unpack_export


def open_export(store: Store, source: Path) -> tuple[Path, Export]:
    """The folder that holds the hand-ins, and what was left out in unpacking them."""
    if source.is_dir():
        inside = [path for path in source.iterdir() if not is_clutter(path.name)]
        if len(inside) != 1 or not inside[0].name.endswith(("_export.zip", "submissions.zip")):
            return source, Export()
        source = inside[0]
    if not source.is_file() or not is_archive(source):
        raise UsageError(f"{source} is not a folder, or a zip or tar archive.")
    root, export = store.folder / "export", store.load(Export)
    if export.stamp != _stamp(source, root):
        store.save(Export())
        remove_tree(root)
        root.mkdir(parents=True)
        skipped, lost = unpack_export(source, root)
        store.save(export := Export(_stamp(source, root), skipped, tuple(lost)))
    return root, export


def _stamp(source: Path, root: Path) -> str:
    """It covers the unpacked files, so that a damaged one is not taken for a student's own."""
    paths = [os.path.join(folder, name) for folder, _, names in walk(root) for name in names]
    sizes = sorted((path, os.lstat(path).st_size) for path in paths)
    return fingerprint(source, source.stat().st_size, source.stat().st_ctime_ns, sizes)


def with_skipped(
    handins: list[Handin], root: Path, export: Export
) -> tuple[list[Handin], list[str]]:
    """Give each note on the class's archive to the hand-in that it is about, if there is one."""
    owners = {path: i for i, handin in enumerate(handins) for path in handin.files.values()}
    strays, lost = [], set(export.lost)
    for name, note in export.skipped.items():
        places = (root / name, *(root / name).parents)
        i = next((owners[str(place)] for place in places if str(place) in owners), None)
        if i is None:
            strays.append(note)
        elif name in lost:
            handins[i] = replace(handins[i], problem=note)
        elif len(handins[i].notes) < 10:
            handins[i] = replace(handins[i], notes=(*handins[i].notes, note))
    return handins, strays[:20]

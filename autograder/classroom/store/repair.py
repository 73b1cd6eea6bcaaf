"""Set a store's damaged files aside, so that a run can make them again, and say what was lost."""

from autograder.classroom.store import records
from autograder.classroom.store.folder import Record, Store
from autograder.validation import Damaged

_SUFFIX = ".damaged"
_OF_THE_CLASS: dict[type[Record], str] = {
    records.ClassList: "It was rebuilt from the export and marks.csv. Give --roster again",
    records.ScoreHistory: "Scores that changed in that run are not in changes.csv",
    records.Ledger: "",
    records.Export: "",
}
_OF_A_HANDIN: dict[type[Record], str] = {
    records.TaskRuns: "Its tasks are graded and timed again",
    records.Replacements: "It cannot be rebuilt: give --replace again",
    records.Intake: "",
    records.Sources: "",
    records.Published: "",
}


def repair(store: Store, *others: type[Record]) -> None:
    """What costs nothing to make again is just removed, as are `others`."""
    keys = [folder.name for folder in store.folder.glob("work/*")]
    files = [(kind, "", loss) for kind, loss in (_OF_THE_CLASS | dict.fromkeys(others, "")).items()]
    files += [(kind, key, loss) for key in keys for kind, loss in _OF_A_HANDIN.items()]
    for kind, key, loss in files:
        try:
            store.load(kind, key)
        except Damaged:
            path = store.path(kind, key)
            if loss:
                path.replace(f"{path}{_SUFFIX}")
            else:
                path.unlink()


def losses(store: Store, key: str = "") -> list[str]:
    """A line for each file that was set aside, until staff delete it."""
    return [
        f"{path.relative_to(store.out)} was damaged. {loss}. Delete {path.name}{_SUFFIX} when done."
        for kind, loss in (_OF_A_HANDIN if key else _OF_THE_CLASS).items()
        if loss and was_damaged(store, kind, key) and (path := store.path(kind, key))
    ]


def was_damaged(store: Store, kind: type[Record], key: str) -> bool:
    return store.path(kind, key).with_name(kind.FILE + _SUFFIX).exists()

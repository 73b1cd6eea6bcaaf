"""Which final grade, if any, belongs to the submission in the container."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autograder.classroom.guards import require_marks_applied
from autograder.classroom.store.final import FILE, STUDENTS, Final, Submitter, load_finals
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, Intake
from autograder.course.layout import Assignment
from autograder.errors import UsageError
from autograder.files import file_fingerprint
from autograder.submission.sources import Submission


def finals_to_carry(folder: Path) -> list[Final]:
    """The grades in grade-class's folder, with digests that cover the reports as well."""
    finals = _by_key(folder)
    require_marks_applied(Store(folder))
    waiting = {key for key, final in finals if final.pending}  # a member's doubt holds the group
    return [
        replace(
            final,
            digest=_joined(final.digest, Store(folder).load(Intake, key).documents),
            pending=key in waiting,
        )
        for key, final in finals
    ]


def split_groups(folder: Path) -> list[str]:
    """The keys of those whose members have different totals, which Gradescope cannot show."""
    scores = defaultdict(set)
    for key, final in _by_key(folder):
        scores[key].add(final.results["score"])
    return [key for key, theirs in scores.items() if len(theirs) > 1]


def graded_without_hidden_tests(folder: Path) -> bool:
    members = Store(folder).load(ClassList)
    return bool(members.handins) and not members.hidden_tests


def whole_digest(assignment: Assignment, submission: Submission) -> str:
    """As `finals_to_carry` has it for the same files, so that a new report is a change too."""
    documents = {
        task.id: file_fingerprint(path)
        for task in assignment.tasks
        if task.rubric and (path := submission.document(task.file))
    }
    return _joined(submission.digest, documents)


def read_submitters(metadata: Path) -> list[Submitter]:
    """From submission_metadata.json, where `id` is Gradescope's own and `sid` the school's."""
    try:
        return [
            Submitter(*(str(user.get(key) or "") for key in ("name", "sid", "email")))
            for user in json.loads(metadata.read_bytes())["users"]
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"Cannot read the submitters in {metadata.name}: {error!r}.") from error


def find_final(finals: Sequence[Final], people: Sequence[Submitter], digest: str) -> Final | str:
    """The grade that these people earned with these files, or else why there is none."""
    theirs = [
        final
        for final in finals
        if any(_same(graded, person) for graded in final.submitters for person in people)
    ]
    if not theirs:
        return "No final grade is on file for you."
    matches = [final for final in theirs if final.digest == digest]
    if not matches:
        return "These are not the files that your final grade was given for."
    if len({final.results["score"] for final in matches}) > 1:
        return "Several final grades are on file for these files."
    return matches[0]


def _by_key(folder: Path) -> list[tuple[str, Final]]:
    paths = sorted((folder / STUDENTS).glob(f"*/{FILE}"))
    keys = [path.parent.name.partition(".")[0] for path in paths]
    return list(zip(keys, load_finals(folder), strict=True))


def _joined(digest: str, documents: Mapping[str, str]) -> str:
    return " ".join([digest, *sorted(documents.values())])


def _same(one: Submitter, other: Submitter) -> bool:
    """The email decides if both have one, since students type their own ids. A name comes last."""
    pairs = (one.email, other.email), (one.id, other.id), (one.name, other.name)
    first, second = next(((a, b) for a, b in pairs if a and b), ("", ""))
    if _plain(first) == _plain(second) != "":
        return True
    same_id = _plain(one.id) == _plain(other.id) != ""
    return same_id and not (one.name and other.name and _plain(one.name) != _plain(other.name))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

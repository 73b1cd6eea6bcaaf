"""Which final grade, if any, belongs to the submission in the container."""

import json
import unicodedata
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
    keys = [path.parent.name for path in sorted((folder / STUDENTS).glob(f"*/{FILE}"))]
    finals = load_finals(folder)
    require_marks_applied(Store(folder))
    return [
        replace(final, digest=_joined(final.digest, Store(folder).load(Intake, key).documents))
        for key, final in zip(keys, finals, strict=True)
    ]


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


def _joined(digest: str, documents: Mapping[str, str]) -> str:
    return " ".join([digest, *sorted(documents.values())])


def _same(one: Submitter, other: Submitter) -> bool:
    """A name decides only where nothing better can be compared."""
    pairs = [(a, b) for a, b in ((one.email, other.email), (one.id, other.id)) if a and b]
    return any(_plain(a) == _plain(b) != "" for a, b in pairs or [(one.name, other.name)])


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

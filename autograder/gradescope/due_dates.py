"""A student's own due date, which Gradescope tells only to the autograder."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from autograder.classroom.people.lateness import Deadline, Extension, penalty
from autograder.classroom.reports.final_results import with_lateness
from autograder.classroom.store.final import Submitter
from autograder.course.settings import Late, course_zone
from autograder.validation import load


def read_due_dates(metadata: Path) -> dict[str, str]:
    """By lower-case email, for the submitters who have one."""
    try:
        users = [*json.loads(metadata.read_bytes())["users"]]
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    found = {}
    for user in users:
        try:
            due = TypeAdapter(AwareDatetime).validate_python(user["assignment"]["due_date"])
            found[user["email"].strip().lower()] = due.isoformat()
        except (ValidationError, LookupError, TypeError, AttributeError):
            continue
    return found


def with_own_due_dates(
    results: dict[str, Any], people: Sequence[Submitter], due_dates: Mapping[str, str]
) -> dict[str, Any]:
    """A final grade, with less taken off if every submitter's own due date is later."""
    late = results.get("extra_data", {}).get("late")
    own = [due_dates.get(person.email.strip().lower()) for person in people]
    if not late or not own or not all(own):
        return results
    policy, handed_in = load(Late, late["policy"]), datetime.fromisoformat(late["handed_in"])
    due = min(datetime.fromisoformat(date) for date in own if date)
    days = Deadline(due, course_zone(late["timezone"]), policy).days_late(handed_in, Extension())
    if days >= results["extra_data"]["days_late"]:
        return results
    return with_lateness(results, days, penalty(late["at_stake"], days, policy))

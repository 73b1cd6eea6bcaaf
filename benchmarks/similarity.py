"""How well, and how fast, similar submissions are found.

    python -m benchmarks.similarity [COPIES] [--sizes N ...]

The class is 60 independent, model-written hand-ins of hw1. COPIES is a folder or an archive of
folders named copy-of-student-NN; by default each set in tests/fixtures/similarity/.
Copies made by scripts/disguise.py follow, six at a time, and then the timings.
"""

import argparse
import random
import re
import resource
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from autograder.classroom.exports.handin import Handin, Person
from autograder.classroom.reports.similar import write_similarity
from autograder.classroom.similarity.given import Given
from autograder.classroom.similarity.ranking import Work, rank
from autograder.classroom.store.folder import Store
from autograder.classroom.store.records import ClassList, Sources
from autograder.course.layout import Course, load_course
from scripts import disguise
from scripts.sample_class import read_folders

FIXTURES = Path(__file__).parents[1] / "tests/fixtures/similarity"
Class = Mapping[str, dict[str, str]]


def origin(name: str) -> str:
    found = re.search(r"student-\d+", name)
    return found[0] if found else name


def ranked(handins: Class, given: Given) -> list[tuple[str, str, int]]:
    pairs, _ = rank([Work(name, (), files.copy) for name, files in handins.items()], given)
    return [(pair.first.name, pair.second.name, pair.score) for pair in pairs]


def show_copies(honest: Class, copies: Class, given: Given) -> None:
    pairs = list(enumerate(ranked({**honest, **copies}, given), 1))
    for name in copies:
        found = (f"rank {n}, score {s}" for n, (a, b, s) in pairs if {a, b} == {name, origin(name)})
        print(f"{name}: {next(found, 'not listed')}")
    for number, (a, b, score) in pairs:
        if origin(a) != origin(b):
            print(f"The first other pair, {a} and {b}: rank {number}, score {score}")
            break


def show_disguises(honest: Class, given: Given) -> None:
    """A partial copy takes the other tasks from a student who then leaves the class."""
    names = list(honest)
    for label, how, tasks in [
        ("renamed", disguise.LIGHT, 9),
        ("heavy", disguise.HEAVY, 9),
        ("rewritten", disguise.REWRITTEN, 9),
        ("restyled", disguise.RESTYLED + disguise.HEAVY, 9),
        ("restyled and rewritten", disguise.RESTYLED + disguise.REWRITTEN, 9),
        ("heavy, the last 3 tasks", disguise.HEAVY, 3),
    ]:
        above, scores, others = 0, list[int](), list[int]()
        for start in range(10):
            handins, made = dict(honest), []
            for i in range(start, len(names), 10):
                taken = dict(sorted(honest[names[i]].items())[-tasks:])
                if tasks < 9 and any("NotImplemented" in text for text in taken.values()):
                    continue
                rest = handins.pop(names[i - 1]) if tasks < 9 else {}
                made.append(f"copy-of-{names[i]}")
                handins[made[-1]] = rest | disguise.disguised(taken, how, i)
            pairs = ranked(handins, given)
            first = next(n for n, (a, b, _) in enumerate(pairs) if origin(a) != origin(b))
            found = {b: score for a, b, score in pairs if origin(a) == origin(b)}
            above, others = above + first, [*others, pairs[first][2]]
            scores += [found.get(name, 0) for name in made]
        print(
            f"{label}: {above} of {len(scores)} above every other pair; scores {min(scores)} to "
            f"{max(scores)}, and other pairs up to {max(others)}",
            flush=True,
        )


def show_times(honest: Class, course: Course, given: Given, sizes: Sequence[int]) -> None:
    """Each submission has every task from another student, in disguise."""
    chance, pool = random.Random(0), list(honest.values())
    pool += [disguise.disguised(files, disguise.REWRITTEN, i) for i, files in enumerate(pool * 2)]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            store, keys = Store(Path(folder)), [f"student-{n:02}" for n in range(1, size + 1)]
            for key in keys:
                store.save(Sources({name: chance.choice(pool)[name] for name in pool[0]}), key)
            members = ClassList(handins={key: Handin((Person(key),)) for key in keys})
            for what in ("first run", "rerun"):
                wall, cpu = time.monotonic(), time.process_time()
                write_similarity(store, course, given, members)
                wall, cpu = time.monotonic() - wall, time.process_time() - cpu
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                cost = f"{wall:6.1f} s ({cpu:5.1f} s of CPU) {peak:4.0f} MiB"
                print(f"{size:5} submissions, {what:9} {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("copies", nargs="?", type=Path)
    parser.add_argument("--sizes", nargs="*", type=int, default=[200, 2000])
    options = parser.parse_args()
    course, honest = load_course(), read_folders(FIXTURES / "class.tar.xz")
    given = Given(course, course.assignment("hw1"))
    for copies in [options.copies] if options.copies else sorted(FIXTURES.glob("copies*.tar.xz")):
        print(copies.name)
        show_copies(honest, read_folders(copies), given)
    show_disguises(honest, given)
    show_times(honest, course, given, options.sizes)


if __name__ == "__main__":
    main()

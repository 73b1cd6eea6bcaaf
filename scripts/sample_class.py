"""Made-up classes for the demo, the tests and the benchmarks."""

import io
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import pypdf

from autograder.audit.variants import Variant, solution_files
from autograder.course.layout import Assignment
from autograder.submission.sources import open_submission

Files = Mapping[str, str | bytes]


def changed_file(assignment: Assignment, variant: Variant) -> dict[str, str]:
    """The one file that a variant changes. One written afresh keeps the file's other solutions."""
    name = assignment.select([variant.task])[-1].file
    others = solution_files(assignment)[name] if variant.source else ""
    return {name: others + variant.apply(assignment)[name]}


def blank_pdf(pages: int) -> bytes:
    writer, content = pypdf.PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(612, 792)
    writer.write(content)
    return content.getvalue()


def tarball(files: Files) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            data = text.encode() if isinstance(text, str) else text
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def write_files(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)


def write_export(folder: Path, submissions: Sequence[Files]) -> None:
    """As Gradescope exports them, from student-01 onwards."""
    entries = []
    for number, files in enumerate(submissions, 1):
        name, entry = f"student-{number:02}", f"submission_{100 + number}"
        write_files(folder / entry, files)
        entries.append(
            f"{entry}:\n  :submitters:\n  - :name: {name}\n    :email: {name}@example.edu\n"
            "  :created_at: 2020-04-26 17:34:00.861687000 Z\n  :status: processed\n"
        )
    write_files(folder, {"submission_metadata.yml": "---\n" + "".join(entries)})


def read_folders(source: Path) -> dict[str, dict[str, str]]:
    """The source files of each folder in a folder or an archive, by the folder's name."""
    found: dict[str, dict[str, str]] = {}
    with open_submission(source) as opened:
        for path, text in opened.sources.items():
            folder, _, name = path.partition("/")
            found.setdefault(folder, {})[name] = text
    return found

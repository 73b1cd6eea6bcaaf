"""`make demo`: grade a small made-up class, on the GPU if there is one."""

import shutil
import subprocess
import sys
from pathlib import Path

from autograder.audit.variants import load_variants, solution_files
from autograder.classroom import workflow
from autograder.classroom.scheduling.class_job import Request
from autograder.course.layout import Assignment, load_course
from autograder.grades import terminal
from scripts.sample_class import Files, blank_pdf, changed_file, tarball, write_export, write_files

ROOT = Path(__file__).resolve().parent.parent
DEMO = ROOT / "out" / "demo"
HW = "hw2"
MARKS = """\
student,name,report fusion,report tuning,report clarity,comment
student-01,student-01,5,6,4,
student-02,student-02,4,4.5,4,Say which card the plots are from.
student-03,student-03,2,0,3,
"""


def submissions(assignment: Assignment) -> list[Files]:
    """One right, one with two common bugs, one half done, and one whose upload broke off."""
    wrong = load_variants(assignment).wrong
    solved = solution_files(assignment)
    stubs = {name: (assignment.folder / name).read_text("utf-8") for name in solved}

    def with_bug(task: str, kind: str) -> dict[str, str]:
        variant = next(variant for variant in wrong if (variant.task, variant.kind) == (task, kind))
        return changed_file(assignment, variant)

    buggy = stubs | with_bug("relu_backward", "boundary") | with_bug("max_pool_forward", "padding")
    half = stubs | with_bug("relu_forward", "out_of_bounds")
    return [
        {"handin.tar.gz": tarball({**solved, "report.pdf": blank_pdf(2)})},
        {**buggy, "report.pdf": blank_pdf(3)},
        {**half, "Report.pdf": blank_pdf(5)},
        {"handin.tar.gz": tarball(solved)[:60]},
    ]


def main() -> int:
    course, export, grades = load_course(ROOT), DEMO / "export", DEMO / "grades"
    shutil.rmtree(DEMO, ignore_errors=True)
    write_export(export, submissions(course.assignment(HW)))
    arguments = ["grade-class", HW, "out/demo/export", "--out", "out/demo/grades", "--unconfined"]
    command = [sys.executable, "-m", "autograder", *arguments]
    print("$ autograder", *arguments, flush=True)  # the sample work is the course's own code
    # A quick run, of no kernel, fills in which work each row marks. Only that sheet is kept.
    write_files(grades, {"marks.csv": MARKS})
    done = subprocess.run([*command, "--task", "report"], cwd=ROOT, stdout=subprocess.DEVNULL)
    if not done.returncode:
        sheet = (grades / "marks.csv").read_text("utf-8")
        shutil.rmtree(grades)
        write_files(grades, {"marks.csv": sheet})
        done = subprocess.run(command, cwd=ROOT)
    if done.returncode:
        return done.returncode
    print("\nWhat student-02 is told:\n")
    request = Request(str(ROOT), HW, str(export), str(grades))
    ((_, assessment),) = workflow.look_up(request, "student-02")
    for task in assessment.grade.tasks:
        if not task.optional and not task.by_hand:
            terminal.show_task(terminal.console(), task)
    print(f"\nOpen {grades / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""The allow-list: each file that may leave the instructor's repository, by its path out there."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import jinja2
import tomlkit

from autograder.course import scaffold, stubs
from autograder.course.layout import BUNDLED, Assignment, Course, grader_file
from autograder.course.settings import Late
from autograder.errors import UsageError
from autograder.files import PACKAGE
from autograder.release import notebooks
from autograder.text import counted, decode

Files = dict[str, bytes]

_TEMPLATES = Path(__file__).with_name("templates")
_COPIED = (  # a wheel has these too, and the Makefile: see pyproject.toml
    *("pyproject.toml", "constraints.txt", "scripts/environment.py", ".gitignore"),
    *("docs/setup.md", "docs/debugging.md", "docs/notebooks.md", "docs/remote.md"),
    *("docs/emulator.md", "docs/show.md", "docs/show.png"),
    ".devcontainer/devcontainer.json",
    *(".devcontainer/Dockerfile", ".devcontainer/Dockerfile.dockerignore"),
)
_HOOK = "autograder/standalone/no_gpu.pth"
_INSTRUCTORS_ONLY = "# Instructors only"
_PICTURES = (".svg", ".png", ".jpg", ".jpeg", ".gif")


def student_repository(course: Course, assignments: Sequence[Assignment], current: str) -> Files:
    files = {name: project_file(course, name) for name in _COPIED}
    makefile = decode(project_file(course, "Makefile")).partition(_INSTRUCTORS_ONLY)[0]
    files["Makefile"] = makefile.rstrip().encode() + b"\n"
    files["course.toml"] = course_settings(course, current)
    # Plain `pytest` runs the public tests there, even if the package is not installed.
    files["conftest.py"] = b'pytest_plugins = ["autograder.standalone.public_tests"]\n'
    files["pyproject.toml"] = files["pyproject.toml"].replace(
        b'testpaths = ["tests"]', b'testpaths = ["assignments"]'
    )
    # Git for Windows would otherwise end lines in a way that breaks scripts in the container.
    files[".gitattributes"] = b"* text=auto eol=lf\n*.pdf binary\n"
    files[".github/workflows/test.yml"] = fill(_TEMPLATES / "workflow.yml")
    files |= grader() | _slurm_scripts(course) | _handout(course, notebooks.PRIMER, "primer")
    if _HOOK not in files:  # a wheel has it beside the package, where Python runs it
        files[_HOOK] = grader_file("autograder_no_gpu.pth")
    if notebooks.PRIMER in files:
        files |= notebooks.for_primer(files)
    for assignment in assignments:
        files |= public_half(course, assignment)
        files |= _handout(course, handout_path(assignment), assignment.name)
        for path, stub in stubs.generate(assignment):
            files[path.relative_to(course.root).as_posix()] = stub.encode()
        files |= notebooks.for_assignment(assignment, handout_path(assignment), files)
    files["README.md"] = fill(
        _TEMPLATES / "README.md",
        title=", ".join(filter(None, (course.settings.title, course.settings.term))),
        current=current,
        target=next(iter(course.settings.targets), "you@host"),
        primer=notebooks.PRIMER if notebooks.PRIMER in files else "",
        assignments="\n".join(_table_row(assignment, files) for assignment in assignments),
        late=_late_policies(course.settings.late, assignments),
    )
    return files


def grader() -> Files:
    """This package, less a wheel's copy of the course, and the solution that `new` starts from."""
    left_out = {BUNDLED, scaffold.TEMPLATES}
    paths = [path for path in visible_files(PACKAGE) if left_out.isdisjoint(path.parents)]
    return read_files(paths, PACKAGE.parent)


def public_half(course: Course, assignment: Assignment) -> Files:
    """An assignment's settings, given files, templates, benchmarks and public tests."""
    folder, names = assignment.folder, (*assignment.settings.given, *assignment.templates)
    paths = [folder / name for name in ("assignment.toml", *names)]
    paths += [*folder.glob("benchmarks.py"), *visible_files(assignment.public_tests)]
    return read_files(paths, course.root)


def course_settings(course: Course, current: str) -> bytes:
    """Only the keys that grading one's own work needs, here or with --on."""
    keys = ("version", "title", "term", "current", "handin", "gpu", "card")
    values = {key: getattr(course.settings, key) for key in keys} | {"current": current}
    settings = course.settings
    if any(target.uses_slurm for target in settings.targets.values()):
        values["slurm"] = _changed(settings.slurm.for_students(debugging=False))
    if settings.targets:
        values["targets"] = {name: _changed(each) for name, each in settings.targets.items()}
    if modal := _changed(settings.modal):
        values["modal"] = modal
    return tomlkit.dumps(values).encode()


def _changed(table: object) -> dict[str, object]:
    defaults = vars(type(table)())
    return {key: value for key, value in vars(table).items() if value != defaults[key]}


def course_for_grading(course: Course, assignment: Assignment, *, hidden: bool) -> Files:
    """A course of this one assignment, with no solution. `hidden` adds those tests and the seed."""
    private = [*visible_files(assignment.hidden_tests), *[course.seed_file] * bool(course.secret)]
    return {
        "course.toml": course_settings(course, current=assignment.name),
        **public_half(course, assignment),
        **read_files(private if hidden else [], course.root),
    }


def requirements(course: Course, *extras: str) -> list[str]:
    """The grader's, as pip takes them."""
    project = tomlkit.parse(decode(project_file(course, "pyproject.toml"))).unwrap()["project"]
    optional = project.get("optional-dependencies", {})
    return [*project["dependencies"], *(line for name in extras for line in optional.get(name, ()))]


def pinned_requirements(course: Course) -> list[str]:
    """Those of every task, followed by the course's pins for them."""
    wanted = requirements(course, "cute")
    pins = (line.partition("#")[0].strip() for line in _pins(course))
    return [*wanted, *(pin for pin in pins if _package(pin) in map(_package, wanted))]


def _pins(course: Course) -> list[str]:
    return decode(project_file(course, "constraints.txt")).splitlines()


def _package(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement, maxsplit=1)[0].lower()


def project_file(course: Course, name: str) -> bytes:
    """A full copy's own, or else the grader's.

    A course with only content may have its own pins. Its Makefile and the like are for its staff.
    """
    own, is_full_copy = course.root / name, (course.root / PACKAGE.name / "__init__.py").is_file()
    if own.is_file() and (is_full_copy or name == "constraints.txt"):
        return own.read_bytes()
    return grader_file(name)


def visible_files(folder: Path) -> list[Path]:
    """All files below a folder, except caches and what editors leave behind."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not path.name.endswith(("~", ".orig", ".bak", ".pyc"))
        and not any(
            part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts
        )
    ]


def read_files(paths: Sequence[Path], root: Path) -> Files:
    files = {}
    for path in paths:
        if ".." in path.parts or not path.is_relative_to(root):
            raise UsageError(f"{path} lies outside its assignment, and cannot be published.")
        try:
            files[path.relative_to(root).as_posix()] = path.read_bytes()
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return files


def fill(template: Path, **values: str) -> bytes:
    templates = jinja2.Environment(keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    return templates.from_string(template.read_text(encoding="utf-8")).render(values).encode()


def handout_path(assignment: Assignment) -> str:
    return f"handouts/{assignment.folder.name}.md"


def _handout(course: Course, name: str, figure_folder: str) -> Files:
    figures = visible_files(course.root / "handouts" / "figures" / figure_folder)
    paths = [path for path in figures if path.suffix.lower() in _PICTURES]
    text = course.root / name
    return read_files([text, *paths] if text.is_file() else [], course.root)


def _table_row(assignment: Assignment, files: Files) -> str:
    title = assignment.settings.title.replace("|", "\\|")
    if handout_path(assignment) in files:
        title = f"[{title}]({handout_path(assignment)})"
    due = f"{assignment.settings.due:%Y-%m-%d %H:%M (%Z)}" if assignment.settings.due else ""
    work = f"`assignments/{assignment.folder.name}/`"
    if (notebook := notebooks.notebook_path(assignment)) in files:
        work += f", or [the notebook]({notebook})"
    return f"| `{assignment.name}` | {title} | {work} | {due} |"


def _late_policies(late: Late, assignments: Sequence[Assignment]) -> str:
    lines = _late_policy(late)
    if late.slip_days:
        days = counted(late.slip_days, "slip day")
        lines.append(f"You have {days} for the term. Each forgives one late day, earliest first.")
    for assignment in assignments:
        if (own := assignment.settings.late.applied_to(late)) != late:
            rules = " ".join(_late_policy(own)) or "Late work loses nothing."
            lines.append(f"For `{assignment.name}` instead: {rules}")
    return "".join(f"\n{line}" for line in lines)


def _late_policy(late: Late) -> list[str]:
    rules = []
    if late.percent_per_day:
        rules.append(f"Late work loses {late.percent_per_day:g}% of its points for each day begun.")
    if late.max_days is not None:
        rules.append(f"Work that is more than {counted(late.max_days, 'day')} late earns nothing.")
    if rules and late.grace_minutes:
        rules.append(f"The first {counted(late.grace_minutes, 'minute')} are free.")
    if rules and late.slip_days and late.max_slip_days is not None:
        rules.append(f"An assignment takes at most {counted(late.max_slip_days, 'slip day')}.")
    return rules


def _slurm_scripts(course: Course) -> Files:
    slurm = course.settings.slurm
    for key in ("account", "partition", "gpus", "debug_gpus", "time", "memory"):
        if not re.fullmatch(r"[\w.,:@/+=-]*", value := getattr(slurm, key)):
            raise UsageError(f"course.toml: Slurm would not take {value!r} for its {key}.")

    def options(*, debugging: bool) -> list[str]:
        """Quoted for the shell. sbatch reads the same quotes in its own lines."""
        return list(map(shlex.quote, slurm.for_students(debugging=debugging).arguments()))

    def batch(target: str, *, debugging: bool) -> bytes:
        lines = "\n".join(f"#SBATCH {option}" for option in options(debugging=debugging))
        return fill(_TEMPLATES / "job.sbatch", target=target, options=lines)

    return {
        "slurm/shell.sh": fill(_TEMPLATES / "shell.sh", options=" ".join(options(debugging=True))),
        "slurm/test.sbatch": batch("test", debugging=True),
        "slurm/bench.sbatch": batch("bench", debugging=False),
    }

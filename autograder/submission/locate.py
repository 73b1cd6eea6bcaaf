"""Find the file that holds a task's entry point, by reading and never by running."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from autograder.course.settings import Task
from autograder.notebook import cells, magics
from autograder.notebook.as_python import read_export
from autograder.submission import notebooks

_IMPORTED = re.compile(r"\b(?:import|from) (.*)")
_SCRATCH = re.compile(r"(?i)untitled|scratch")


@dataclass(frozen=True)
class Entry:
    file: str
    function: str
    # Of the other tasks, whose kernels may have this one's names in a notebook.
    other_entries: tuple[str, ...] = field(default=(), compare=False)
    passed_over: tuple[str, ...] = ()  # notebooks with another version of this task


@dataclass(frozen=True)
class Absent:
    kind: str
    message: str


@dataclass(frozen=True)
class _Names:
    defined: frozenset[str]
    imported: frozenset[str]
    broken: bool = False
    unwritten: frozenset[str] = frozenset()  # functions that are empty, or whose kernel is


def locate(task: Task, tasks: Sequence[Task], sources: Mapping[str, str]) -> Entry | Absent:
    """Where `task` is solved. The other `tasks` tell whose a renamed file is.

    Work beats a stub, wherever each is. If both a file and a notebook have work, the file counts.
    """
    files = {path: text for path, text in sources.items() if not cells.notebook_of(path)}
    found = _in_files(task, tasks, files)
    if len(files) < len(sources):
        found = _with_notebooks(task, tasks, sources, found)
    if isinstance(found, Absent):
        return found
    return replace(found, other_entries=notebooks.other_entries(tasks, found.function))


def work_in(entry: Entry, tasks: Sequence[Task], sources: Mapping[str, str]) -> str:
    """The entry's code, to compare with another's. Empty for a stub, or for a version in torch."""
    text = cells.without_markers(sources[entry.file]).strip()
    if not entry.file.endswith((".py", cells.SUFFIX)):
        return "" if '#error "not started' in text else text
    if not cells.notebook_of(entry.file) and _is_test(entry.file):
        return ""
    if not (_imports_triton(text) or _is_expected(entry.file, tasks)):
        return ""
    script = notebooks.script_of(entry.file, sources[entry.file])
    return notebooks.work(script, entry.function, notebooks.other_entries(tasks, entry.function))


def _imports_triton(text: str) -> bool:
    """This tells a solution from a torch version of the same function."""
    return bool(re.search(r"\btriton\b", "\n".join(_IMPORTED.findall(text))))


def _is_expected(path: str, tasks: Sequence[Task]) -> bool:
    return any(PurePosixPath(path).name.lower() == task.file.lower() for task in tasks)


def _with_notebooks(
    task: Task, tasks: Sequence[Task], sources: Mapping[str, str], in_file: Entry | Absent
) -> Entry | Absent:
    found: list[Entry] = []
    by_notebook = defaultdict[str, dict[str, str]](dict)
    for path, text in sources.items():
        by_notebook[cells.notebook_of(path)][path] = text
    for path in filter(cells.is_notebook, sources):
        written = {name: text for name, text in by_notebook[path].items() if name != path}
        name = task.file.endswith(".py") and notebooks.offered(task, tasks, sources[path])
        own = [Entry(path, name)] if name else []
        own += [entry for entry in [_in_files(task, tasks, written)] if isinstance(entry, Entry)]
        found += sorted(own, key=lambda entry: not work_in(entry, tasks, sources))[:1]
    work = {entry: code for entry in found if (code := work_in(entry, tasks, sources))}
    if not work:
        missing = isinstance(in_file, Absent) and in_file.kind == "missing"
        return found[0] if found and missing else in_file
    if isinstance(in_file, Absent) and in_file.kind != "missing":
        return in_file
    if isinstance(in_file, Entry) and (code := work_in(in_file, tasks, sources)):
        found, work[in_file] = [in_file], code
    else:
        found = _best_notebooks(task, tasks, sources, list(work))
    if len({work[entry] for entry in found}) > 1:
        names = " and ".join(cells.notebook_of(entry.file) for entry in found[:4])
        return Absent("ambiguous", f"{names} each define {found[0].function}, and they differ.")
    others = (cells.notebook_of(entry.file) for entry in work if work[entry] != work[found[0]])
    return replace(found[0], passed_over=tuple(others))


def _best_notebooks(
    task: Task, tasks: Sequence[Task], sources: Mapping[str, str], found: list[Entry]
) -> list[Entry]:
    """The course's own notebook, or else one that is named after the task, beats a scratch one."""

    def rank(entry: Entry) -> tuple[bool, bool, bool, int]:
        path = cells.notebook_of(entry.file)
        scratch = bool(_SCRATCH.search(path)) or _is_test(path)
        released = "\n%autograder " in sources[path]
        return released, not scratch, _owner(path, tasks) == task.file, -path.count("/")

    best = max(map(rank, found))
    return [entry for entry in found if rank(entry) == best]


def _in_files(task: Task, tasks: Sequence[Task], sources: Mapping[str, str]) -> Entry | Absent:
    suffix = PurePosixPath(task.file).suffix
    files = [path for path in sources if path.endswith(suffix)]
    expected = dict.fromkeys(path for path in files if _is_expected(path, [task]))
    found = [
        Entry(path, name)
        for path in files
        if (name := _offered(task, tasks, path, sources[path], path in expected))
    ]
    if not found:
        if expected:
            return Absent("missing", f"{next(iter(expected))} does not define {task.function}.")
        return Absent("missing", f"There is no {task.file}, and no file defines {task.function}.")

    preferences: list[Callable[[Entry], bool]] = [
        lambda entry: not _is_test(entry.file),
        lambda entry: entry.file in expected or _owner(entry.file, tasks) in (task.file, None),
        lambda entry: entry.file in expected or _imports_triton(sources[entry.file]),
        lambda entry: not _is_untouched(task, sources[entry.file]),
        lambda entry: entry.function not in _names(sources[entry.file]).unwritten,
        lambda entry: entry.file in expected,
        lambda entry: _owner(entry.file, tasks) == task.file,
        lambda entry: entry.function == task.function,
    ]
    for prefer in preferences:
        found = [entry for entry in found if prefer(entry)] or found
    if found[0].file in expected:  # a copy in old/ or backup/ does not compete
        depth = min(entry.file.count("/") for entry in found)
        found = [entry for entry in found if entry.file.count("/") == depth]
    if len({sources[entry.file].strip() for entry in found}) > 1:
        names = " and ".join(entry.file for entry in found[:4])
        return Absent("ambiguous", f"{names} each define {found[0].function}, and they differ.")
    return found[0]


def _offered(task: Task, tasks: Sequence[Task], path: str, text: str, expected: bool) -> str | None:
    """The name under which this file offers the task's entry point, if it does."""
    accepted = (task.function, *task.aliases)
    if not path.endswith(".py"):
        return task.function if expected or task.function in text else None
    if not expected and not any(name in text for name in accepted):
        return None
    names = _names(text)
    if expected:
        present = names.defined | names.imported
        unknowable = names.broken or "*" in present  # importing it will tell
        return next((n for n in accepted if n in present), task.function if unknowable else None)
    owner = _owner(path, tasks)
    for name in accepted:
        # Two tasks may accept one name. It is then the task's whose file this seems to be,
        # or, in a file that seems to be neither's, the task's that has it as its main name.
        rivals = [t for t in tasks if t.file != task.file and name in (t.function, *t.aliases)]
        taken = any(owner == t.file or (owner != task.file and name == t.function) for t in rivals)
        if name in names.defined and not taken:
            return name
    return None


def _owner(path: str, tasks: Sequence[Task]) -> str | None:
    """The expected file that this path most resembles: by number first, then by words."""
    pure = PurePosixPath(path)
    for label in (pure.stem, pure.parent.name):
        mine = _words(re.sub(r"(?i)(hw|assign\w*?|v)[-_ ]?\d+|\(\d+\)|-\d$", "", label))
        likeness = {}
        for task in tasks:
            theirs = _words(PurePosixPath(task.file).stem)
            shared = mine & theirs
            likeness[task.file] = any(map(str.isdigit, shared)) + len(shared) / len(mine | theirs)
        best = [file for file, value in likeness.items() if value == max(likeness.values()) > 0]
        if len(best) == 1:
            return best[0]
    return None


def _words(label: str) -> set[str]:
    words = re.findall(r"[a-z]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1_\2", label).lower())
    return {word.lstrip("0") for word in words} - {"task", "kernel", "kernels"} or {"?"}


def _is_test(path: str) -> bool:
    return bool(re.search(r"(^|/)(tests?/|test_|conftest\.py)|_test\.py$", path))


def _is_untouched(task: Task, text: str) -> bool:
    return any(f'NotImplementedError("{name}")' in text for name in (task.id, *task.requires))


@functools.lru_cache(maxsize=64)
def _names(text: str) -> _Names:
    export = read_export(text)
    parsed = magics.parse_python(export.text if export else text)
    if parsed.error:
        found = re.findall(r"(?m)^(?:def|class)\s+(\w+)", text)
        return _Names(frozenset(found), frozenset(), broken=True)
    defined, imported = set[str](), set[str]()
    defined.update(name for cell in (export.broken if export else ()) for name in cell.names)
    pending: list[ast.AST] = [*parsed.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.alias):
            imported.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        else:
            pending.extend(ast.iter_child_nodes(node))
    return _Names(frozenset(defined), frozenset(imported), unwritten=_unwritten(parsed.body))


def _unwritten(body: Sequence[ast.stmt]) -> frozenset[str]:
    """Other courses' stubs say `pass`, or raise with other words, in the kernel or its wrapper."""
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    empty = {name for name, node in functions.items() if all(map(_is_filler, node.body))}
    kernels = {name for name in empty if functions[name].decorator_list}
    return frozenset(
        name
        for name, function in functions.items()
        if name in empty
        or (kernels and any(getattr(node, "id", "") in kernels for node in ast.walk(function)))
    )


def _is_filler(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass | ast.Raise)

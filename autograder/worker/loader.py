"""Import the student's file without depending on the demos that it runs at the top level."""

import ast
import importlib
import importlib.machinery
import importlib.util
import math
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

import torch
import triton.testing
from torch.overrides import TorchFunctionMode

from autograder.emulator.findings import Finding
from autograder.emulator.journal import package_of
from autograder.emulator.tensors import tensors_in
from autograder.notebook import cells, names
from autograder.notebook.as_python import Script
from autograder.notebook.definitions import statements_for
from autograder.worker.call_journal import CallJournal
from autograder.worker.imports import FailedImports, one_name_each
from autograder.worker.needs import Needs
from autograder.worker.notebooks import NoShell, Selection, read_script

# A demo's budget is counted, not timed, so that it is the same on a busy machine.
DEMO_WORK = 2000  # programs, and their loads and stores
LAUNCH_WORK = 10
DEMO_ELEMENTS = 1 << 22


class DemoCut(BaseException):
    """Ends a demo that has used its budget. Not an Exception, which the demo could catch."""


class Loader:
    """Runs each of the student's modules one top-level statement at a time.

    A statement that uses a kernel, runs a benchmark or computes on large tensors is a demo. If it
    fails or is slow it is abandoned, and so is any later statement that fails, as it probably
    checks or plots the demo's result. What the graded function depends on is never cut short.
    """

    def __init__(self, journal: CallJournal) -> None:
        self.failed_imports = FailedImports()
        self._journal = journal
        self._root = Path(journal.root)
        self._importing = False
        self._needed = False  # of the running statement
        self._wanted: set[str] = set()  # names that the graded function may need
        self._entry = ""
        self._others: Sequence[str] = ()
        self._work = 0
        self._demos = 0

    def load(
        self, file: str, entry: str, others: Sequence[str] = (), further: Sequence[str] = ()
    ) -> ModuleType:
        """`others` are the entry points of other tasks, and `further` the rest of this one's."""
        self._entry, self._others = entry, others
        path = self._root / file
        folders = [folder for folder in path.parents if folder.is_relative_to(self._root)]
        sys.path[:0] = map(str, folders)
        if cells.is_notebook(file):
            sys.path.insert(0, str(self._root / cells.written_folder(file)))
        sys.argv = [str(path)]
        package = ""
        for depth, folder in enumerate(reversed(folders)):  # so that relative imports work
            package = f"{package}.folder{depth}" if package else "submission"
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = [str(folder)]
        name = f"{package}.{path.stem.replace('.', '_')}"
        spec = importlib.util.spec_from_file_location(name, path, loader=self)  # type: ignore[arg-type]
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        sys.meta_path.insert(0, self)
        self._importing, self._wanted = True, {entry, *further}
        benchmark, triton.testing.Mark.run = triton.testing.Mark.run, self._cut
        try:
            with _LargeWork(self._on_large_work):
                self.exec_module(module)
        finally:
            triton.testing.Mark.run = benchmark
            self._importing = False
            sys.meta_path.remove(self)
        return module

    def on_compile(self) -> None:
        """A demo whose kernel is refused launches nothing. Never cut: a warm-up may be needed."""
        self._demos += 1

    def on_kernel_work(self, amount: int) -> None:
        if self._importing and not self._needed:
            self._demos += 1
            self._work += amount
            if self._work > DEMO_WORK:
                raise DemoCut

    def _on_large_work(self) -> None:
        if not self._needed:
            self._cut()

    def _cut(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._demos += 1
        raise DemoCut

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin and Path(spec.origin).is_relative_to(self._root):
            spec.loader = self  # type: ignore[assignment]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        filename = str(module.__file__)
        if script := read_script(filename):
            return self._exec_cells(script, module)
        source = Path(filename).read_bytes()
        whole: CodeType = compile(source, filename, "exec", dont_inherit=True)
        earlier, outer = self._demos, self._needed
        body = ast.parse(source, filename).body
        needs = Needs(body, self._wanted)
        self._wanted = self._wanted | needs.from_other_modules()
        for node in (part for statement in body for part in one_name_each(statement)):
            before, self._needed = self._demos, needs.includes(node, vars(module))
            try:
                self._run(node, module, whole.co_flags & _FUTURE)
            except (Exception, SystemExit, DemoCut) as error:
                self._demos += _ends_a_script(error)
                defines = isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
                after_demo = self._demos != earlier and not defines
                if not (self.failed_imports.excuse(node, error) or after_demo):
                    raise
                self._skip(filename, node.lineno)
            finally:
                self._needed = outer
            if isinstance(node, ast.Import | ast.ImportFrom):
                earlier += self._demos - before  # another module's demos excuse nothing here

    def _exec_cells(self, script: Script, module: ModuleType) -> None:
        """What fails is skipped, and is blamed if the graded function then misses its names."""
        filename, undefined, outer = (
            str(module.__file__),
            self.failed_imports.undefined,
            self._needed,
        )
        for cell in script.broken:
            error = type(cell.error)(cell.error.msg, (filename, cell.line, 1, ""))
            undefined.update(dict.fromkeys(cell.names, error))
            self._skip(filename, cell.line, "syntax")
        body = statements_for(script, self._entry, self._others)
        selection = Selection(body, self._wanted, self._others)
        self._wanted = self._wanted | selection.needs.from_other_modules()
        future = any(getattr(node, "module", "") == "__future__" for node in body)
        vars(module)["get_ipython"] = NoShell
        for node in (part for statement in body for part in one_name_each(statement)):
            if (choice := selection.choose(node, vars(module))) != "run":
                if choice == "skip":
                    self._skip(filename, node.lineno)
                continue
            self._needed = selection.needs.includes(node, vars(module))
            try:
                self._run(node, module, _FUTURE if future else 0)
            except (Exception, SystemExit, DemoCut) as failure:
                if not self.failed_imports.excuse(node, failure) and self._needed:
                    undefined.update(dict.fromkeys(names.targets(node), failure))
                self._skip(filename, node.lineno)
            finally:
                self._needed = outer
        for name in undefined.keys() & (vars(module).keys() | (undefined.keys() - self._wanted)):
            del undefined[name]  # another cell defined it, or it is not missed

    def _skip(self, filename: str, line: int, kind: str = "skipped") -> None:
        skipped = Finding(kind, "", self._journal.relative(filename), line)
        if skipped not in self._journal.skipped:
            self._journal.skipped.append(skipped)

    def _run(self, node: ast.stmt, module: ModuleType, flags: int) -> None:
        statement = ast.Module([node], type_ignores=[])
        code = compile(statement, str(module.__file__), "exec", flags, dont_inherit=True)
        try:
            exec(code, vars(module))
        except NameError as error:
            annotated = isinstance(node, ast.FunctionDef | ast.ClassDef | ast.AnnAssign)
            if flags or not annotated or not self.failed_imports.cause(str(error)):
                raise
            self._run(node, module, _FUTURE)  # perhaps only its annotations need the module


def _ends_a_script(error: BaseException) -> bool:
    """A parser that lacks its arguments exits, and so does a test runner."""
    packages = {package_of(frame) for frame, _ in traceback.walk_tb(error.__traceback__)}
    return isinstance(error, SystemExit) and bool(packages & {"argparse", "optparse", "unittest"})


class _LargeWork(TorchFunctionMode):
    """What a GPU does in a moment can take a CPU minutes, or all of its memory."""

    def __init__(self, cut: Callable[[], None]) -> None:
        super().__init__()
        self._cut = cut

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        sizes = [tensor.numel() for tensor in tensors_in(args)]
        if func in (torch.rand, torch.randn):
            shape = args if args and isinstance(args[0], int) else args[0] if args else ()
            sizes.append(math.prod(kwargs.get("size", shape)))
        # A workspace that the function needs is at most moved or looked at.
        if max(sizes, default=0) >= DEMO_ELEMENTS and name not in _HARMLESS:
            self._cut()
        return func(*args, **kwargs)


_HARMLESS = {"__get__", "to", "cuda", "view", "size", "numel", "zero_", "fill_", "empty_like"}
_FUTURE = importlib.import_module("__future__").annotations.compiler_flag

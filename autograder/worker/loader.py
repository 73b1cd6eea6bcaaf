"""Import the student's file without depending on the demos that it runs at the top level."""

import ast
import importlib
import importlib.machinery
import importlib.util
import sys
import time
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

DEMO_SECONDS = 1.0


class DemoCut(BaseException):
    """Ends a demo that has had its time. Not an Exception, so that the demo does not catch it."""


class Loader:
    """Runs each of the student's modules one top-level statement at a time.

    A statement that launches a kernel is a demo. If it fails or is slow it is abandoned, and so
    is any later statement that fails, as it probably wanted the demo's result.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._importing = False
        self._first_launch = 0.0
        self._launched = False

    def load(self, file: str) -> ModuleType:
        path = self._root / file
        folders = [folder for folder in path.parents if folder.is_relative_to(self._root)]
        sys.path[:0] = map(str, folders)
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
        self._importing = True
        try:
            self.exec_module(module)
        finally:
            self._importing = False
            sys.meta_path.remove(self)
        return module

    def on_kernel_work(self) -> None:
        if self._importing:
            self._launched = True
            self._first_launch = self._first_launch or time.monotonic()
            if time.monotonic() > self._first_launch + DEMO_SECONDS:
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
        source = Path(filename).read_bytes()
        whole: CodeType = compile(source, filename, "exec", dont_inherit=True)
        abandoned = False
        for node in ast.parse(source, filename).body:
            statement = ast.Module([node], type_ignores=[])
            code = compile(statement, filename, "exec", whole.co_flags & _FUTURE, dont_inherit=True)
            self._launched = False
            try:
                exec(code, vars(module))
            except (Exception, SystemExit, DemoCut):
                needed = isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
                if needed or not (self._launched or abandoned):
                    raise
                abandoned = True


_FUTURE = importlib.import_module("__future__").annotations.compiler_flag

"""Call a function, an autograd function or a module alike: with one flat list of arguments."""

from collections.abc import Callable
from typing import Any

import torch

from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.sandbox.protocol import Callee
from autograder.worker.unstarted import body_of


class EntryPoints:
    def __init__(self, journal: Journal, file: str) -> None:
        self.found: dict[str, Any] = {}  # by the name that the task gives each
        self._journal, self._file = journal, file
        self._modules: dict[tuple[str, str], torch.nn.Module] = {}  # built once, so never timed
        self._empty: dict[str, bool] = {}  # reading the source takes longer than many a timed call

    def problem(self, name: str) -> Finding | None:
        if not callable(self.found.get(name)):
            return Finding("missing", f"{self._file} does not define the function {name}.")
        if name not in self._empty:
            self._empty[name] = body_of(self.found[name]) == []
        return Finding("not_started", "Not started.") if self._empty[name] else None

    def function(self, name: str, callee: Callee, args: Any) -> Callable[..., Any]:
        found = self.found[name]
        if not callee.is_module:
            is_function = isinstance(found, type) and issubclass(found, torch.autograd.Function)
            return found.apply if is_function else found
        first, last = callee.constructor_arguments, len(callee.parameters) - callee.weights
        if (key := (name, repr(args[:first]))) not in self._modules:
            self._modules[key] = found(*args[:first]).to("cuda")
        module = self._modules[key]

        def call(*args: Any) -> Any:
            for weight, tensor in zip(callee.parameters[last:], args[last:], strict=True):
                held = module._buffers if weight in module._buffers else module._parameters
                if weight not in held:
                    raise self._journal.stop("missing", f"{name} has no parameter {weight}.")
                held[weight] = tensor
            return module(*args[first:last])

        return call

"""Run Triton's front end once for each kind of call, and not once for each program.

Most of the time of `x + 1` goes to checking, promoting and broadcasting types, and none of that
depends on the values in `x`. So a built-in is first called on placeholders, to note what it asks
of the builder: make a constant, splat it, add. Every call with the same types and constants then
makes just those requests. The builder, which does all the computing and checking, sees no change.
"""

import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import TensorHandle
from triton.runtime.interpreter import interpreter_builder as builder

from autograder.emulator.syntax import semantic

_Tensor = tl.tensor
_EXACT = {int, bool, str, type(None)}  # equal values of one of these types mean the same


@dataclass(frozen=True)
class Plan:
    """A call's values are numbered: its tensors, then each step's result. Constants count back."""

    rest: list[Any]  # the values after the tensors: room for the results, and the constants
    steps: list[tuple[str, list[int]]]  # a method of the builder, and the numbers of its arguments
    result: int
    attributes: dict[str, Any]  # of the resulting tensor

    def run(self, handles: list[Any]) -> Any:
        values = handles + self.rest
        for number, (method, arguments) in enumerate(self.steps, len(handles)):
            values[number] = getattr(builder, method)(*map(values.__getitem__, arguments))
        tensor = object.__new__(_Tensor)
        tensor.__dict__ = {**self.attributes, "handle": values[self.result]}
        return tensor


class _Unplannable(Exception):
    """The call depends on more than types and constants."""


@dataclass(frozen=True, eq=False)
class _Placeholder:
    number: int

    def __bool__(self) -> bool:
        raise _Unplannable


class _Recorder:
    """Stands in for the builder."""

    def __init__(self) -> None:
        self._tensors = 0
        self._constants: list[Any] = []
        self._steps: list[tuple[str, list[int]]] = []

    def __getattr__(self, name: str) -> Any:
        member = getattr(builder, name)
        if not callable(member) or name.endswith("_ty"):  # options and types
            return member

        def record(*args: Any) -> _Placeholder:
            self._steps.append((name, [self._number(arg) for arg in args]))
            return _Placeholder(self._tensors + len(self._steps) - 1)

        return record

    def plan(self, builtin: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Plan:
        args = [self._blank(arg) for arg in args]
        kwargs = {name: self._blank(arg) for name, arg in kwargs.items()}
        result = builtin(*args, **kwargs, _semantic=TritonSemantic(self))
        if type(result) is not _Tensor:
            raise _Unplannable
        number = self._number(result.handle)
        room = [None] * len(self._steps)
        return Plan(room + self._constants[::-1], self._steps, number, vars(result))

    def _blank(self, value: Any) -> Any:
        if type(value) is not _Tensor:
            return value
        self._tensors += 1
        return _Tensor(_Placeholder(self._tensors - 1), value.type)

    def _number(self, value: Any) -> int:
        if isinstance(value, _Placeholder):
            return value.number
        items = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(item, _Placeholder | TensorHandle) for item in items):
            raise _Unplannable
        self._constants.append(value)
        return -len(self._constants)


_plans: dict[Hashable, Plan | None] = {}
_settings: Any = None


def check_settings() -> None:
    """Forget the plans if a setting that the front end reads has changed."""
    global _settings
    if (settings := (builder.options, triton.knobs.language.fp32_default)) != _settings:
        _settings = settings
        _plans.clear()


def planned(builtin: Callable[..., Any]) -> Callable[..., Any]:
    """One of Triton's built-ins, for the interpreter. A call that has no plan runs in full."""

    def call(*args: Any, _semantic: Any = None, **kwargs: Any) -> Any:
        if _semantic is not None:  # one built-in calls another
            return builtin(*args, **kwargs, _semantic=_semantic)
        parts, handles = [builtin, *kwargs], []
        try:
            for arg in (*args, *kwargs.values()):
                if type(arg) is _Tensor:
                    parts.append(arg.type.name)
                    handles.append(arg.handle)
                else:
                    parts.append(_constant_key(arg))
            plan = _plans[key := tuple(parts)]
        except _Unplannable:
            plan = None
        except KeyError:
            plan = _plans[key] = _try_to_plan(builtin, args, kwargs)
        return plan.run(handles) if plan else builtin(*args, **kwargs, _semantic=semantic)

    return call


def _try_to_plan(builtin: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Plan | None:
    try:
        return _Recorder().plan(builtin, args, kwargs)
    except Exception:  # if the call itself is wrong, running it in full says so
        return None


def _constant_key(value: Any) -> Any:
    """Python takes 1 for 1.0 and True, and 0.0 for -0.0. Triton does not."""
    kind = type(value)
    if kind in _EXACT:
        return kind, value
    if kind is float:
        return struct.pack("d", value)
    if kind is tl.constexpr:
        return kind, _constant_key(value.value)
    if kind is slice:
        return kind, *map(_constant_key, (value.start, value.stop, value.step))
    if kind in (tuple, list, tl.tuple):
        return kind, *map(_constant_key, value)
    if kind in (tl.dtype, tl.pointer_type, tl.PropagateNan):
        return kind, value.name
    raise _Unplannable

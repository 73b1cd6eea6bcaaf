"""What the C function of a CUDA C++ task is passed: the settings `outputs` and `scalars`.

    entry = "histogram(values, bins)"
    outputs = ["counts: int32[bins]"]
    scalars = ["values.numel()", "bins"]

Python's parser reads them, but they are never run as Python. docs/cuda-tasks.md has the syntax.
"""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from autograder.errors import UsageError

if TYPE_CHECKING:
    from autograder.course.settings import Task

T = TypeVar("T")

DTYPES = (
    *("float64", "float32", "float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"),
    *("int64", "int32", "int16", "int8", "uint8", "bool"),
)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}

Formula = Callable[[dict[str, Any]], Any]  # of a call's arguments, by name


@dataclass(frozen=True)
class Output:
    name: str
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Passed:
    """One call's values, in the order of the C function's parameters."""

    inputs: dict[str, Any]  # each a tensor, or None
    outputs: list[Output]
    scalars: list[tuple[str, float]]  # each with the setting's text


class Convention:
    """Raises ValueError for settings that cannot work."""

    def __init__(
        self,
        parameters: Sequence[str],
        outputs: Sequence[str],
        scalars: Sequence[str],
        writes: Sequence[str],
    ) -> None:
        if not parameters and not (outputs and scalars):
            raise ValueError("its entry has no argument, so it needs outputs and scalars.")
        self.declared = bool(outputs or scalars or writes)
        self.writes = writes
        self._parameters = parameters
        self._tensors = set(writes)
        self._numbers: set[str] = set()
        if not outputs and not writes:
            outputs = [f"out: {parameters[0]}.dtype[{parameters[0]}.shape]"]
        self._outputs = [_read("output", text, self._output) for text in outputs]
        self._scalars = [
            (text, _read("scalar", text, self._scalar))
            for text in scalars or [f"{parameters[0]}.shape"]
        ]
        if both := self._tensors & self._numbers:
            raise ValueError(f"{min(both)} is used both as a tensor and as a number.")
        names = [name for name, _, _ in self._outputs]
        if self.declared and len({*parameters, *names}) < len([*parameters, *names]):
            raise ValueError("each output needs a name of its own. An input goes under `writes`.")

    def bind(self, args: Sequence[Any]) -> Passed:
        """Raises ValueError if the settings do not suit these arguments."""
        named = dict(zip(self._parameters, args, strict=True))
        inputs = {name: arg for name, arg in named.items() if name not in self._numbers}
        for name, arg in named.items():
            if name in self._numbers and not isinstance(arg, int | float):
                raise ValueError(f"{name} must be a number")
            if name in inputs and isinstance(arg, int | float):
                raise ValueError(f"{name} is a number, and no scalar or output uses it")
            optional = arg is None and name not in self._tensors
            if name in inputs and not (hasattr(arg, "shape") or optional):
                raise ValueError(f"{name} must be a tensor")
        try:
            outputs = [
                Output(name, dtype(named), shape(named)) for name, dtype, shape in self._outputs
            ]
            scalars = [(text, value) for text, values in self._scalars for value in values(named)]
        except IndexError:
            raise ValueError("a tensor has fewer axes than outputs or scalars need") from None
        except ZeroDivisionError:
            raise ValueError("an output or a scalar divides by zero") from None
        for output in outputs:
            if not all(type(size) is int and size >= 0 for size in output.shape):
                raise ValueError(f"{output.name} would have the shape {output.shape}")
        return Passed(inputs, outputs, scalars)

    def _output(self, statement: ast.stmt) -> tuple[str, Formula, Formula]:
        match statement:
            case ast.AnnAssign(ast.Name(name), ast.Subscript(dtype, shape), None):
                sizes = shape.elts if isinstance(shape, ast.Tuple) else [shape]
                return name, self._dtype(dtype), self._several(sizes)
            case ast.AnnAssign(ast.Name(name), dtype, None):
                return name, self._dtype(dtype), self._several([])
        raise ValueError('Write it like "out: float32[x.shape[0], k]".')

    def _scalar(self, statement: ast.stmt) -> Formula:
        if not isinstance(statement, ast.Expr):
            raise ValueError('Write only its value, like "x.numel()".')
        return self._several([statement.value])

    def _dtype(self, node: ast.expr) -> Formula:
        match node:
            case ast.Name(dtype) if dtype in DTYPES:
                return lambda named: dtype
            case ast.Attribute(ast.Name(name), "dtype"):
                self._use(name, self._tensors)
                return lambda named: str(named[name].dtype).removeprefix("torch.")
        raise ValueError(f"A dtype is an argument's, like x.dtype, or one of {', '.join(DTYPES)}.")

    def _several(self, nodes: Sequence[ast.expr]) -> Formula:
        """A tuple of numbers, to which a shape gives all of its sizes."""
        parts = [self._sizes(node) for node in nodes]
        return lambda named: tuple(value for part in parts for value in part(named))

    def _sizes(self, node: ast.expr) -> Formula:
        match node:
            case ast.Attribute(ast.Name(name), "shape"):
                self._use(name, self._tensors)
                return lambda named: named[name].shape
            case ast.Subscript(ast.Attribute(_, "shape") as whole, ast.Slice(first, end, None)):
                shape, part = self._sizes(whole), slice(first and _axis(first), end and _axis(end))
                return lambda named: shape(named)[part]
        number = self._number(node)
        return lambda named: [number(named)]

    def _number(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(int(value) | float(value)):
                return lambda named: value
            case ast.Name(name):
                self._use(name, self._numbers)
                return lambda named: named[name]
            case ast.Subscript(ast.Attribute(_, "shape") as whole, index):
                shape, axis = self._sizes(whole), _axis(index)
                return lambda named: shape(named)[axis]
            case ast.Call(ast.Attribute(ast.Name(name), "numel"), [], []):
                self._use(name, self._tensors)
                return lambda named: math.prod(named[name].shape)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                one, other = self._number(left), self._number(right)
                return lambda named: _OPERATORS[type(sign)](one(named), other(named))
            case ast.UnaryOp(ast.USub(), operand):
                return self._number(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
        raise ValueError(
            f"{ast.unparse(node)} is none of: a number, an argument, x.shape, x.shape[0], "
            "x.numel(), and + - * / // on numbers."
        )

    def _use(self, name: str, kind: set[str]) -> None:
        if name not in self._parameters:
            raise ValueError(f"{name} is no argument of the entry.")
        kind.add(name)


def convention_of(task: "Task") -> Convention:
    return Convention(task.parameters, task.outputs, task.scalars, task.writes)


def check(task: "Task", earlier: Sequence["Task"]) -> None:
    """Raises ValueError if the task cannot work."""
    if not (task.entry and task.file.endswith(".cu")):
        if task.outputs or task.scalars:
            raise ValueError(f"{task.id} has outputs or scalars, which are for a .cu file's entry.")
        return
    if len(task.callees) > 1 or task.callees[0].is_module or ".apply" in task.entry:
        raise ValueError(f'{task.id} is in CUDA C++, so its entry is one function: "add(x, y)".')
    if task.torch_ops:
        raise ValueError(f"{task.id} is in CUDA C++, so it can have no torch_ops.")
    try:
        convention_of(task)
    except ValueError as error:
        raise ValueError(f"in {task.id}, {error}") from None
    for other in earlier:
        same_function = (other.file, other.function) == (task.file, task.function)
        if same_function and convention_of(other).declared != convention_of(task).declared:
            raise ValueError(
                f"{other.id} and {task.id} call one function, so both need its outputs and scalars."
            )


def check_call(task: "Task", args: Sequence[Any], needs_triton: bool) -> None:
    """Raises UsageError for a test's call that no student's code could answer."""
    if needs_triton:
        raise UsageError(f"{task.id} is in CUDA C++, so it cannot be probed or differentiated.")
    try:
        convention_of(task).bind(args)
    except ValueError as error:
        raise UsageError(
            f"A test's call does not suit the settings of {task.id}: {error}."
        ) from None


def _read(setting: str, text: str, reader: Callable[[ast.stmt], T]) -> T:
    try:
        statements = ast.parse(text.strip()).body
        return reader(statements[0] if len(statements) == 1 else ast.Pass())
    except SyntaxError:
        raise ValueError(f"the {setting} {text!r} is not in Python's syntax.") from None
    except ValueError as error:
        raise ValueError(f"the {setting} {text!r} cannot be read. {error}") from None


def _axis(node: ast.expr) -> int:
    try:
        return int(ast.unparse(node))
    except ValueError:
        raise ValueError(f"An axis is a whole number, not {ast.unparse(node)}.") from None

"""Small, automatic changes to a solution, each a bug that students really write."""

import ast
import copy
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autograder.course.stubs import Block, solution_blocks

_SHIFTED = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq}
_SWAPPED_INDEX = {"(:, None)": "[None, :]", "(None, :)": "[:, None]"}
_ACROSS_LANES = re.compile(r"tl\.(sum|max|min|argmax|argmin|dot|reduce|cumsum)\(|\b_\w+\(")
# For CUDA C++, which is changed as text: a name, a pattern within one line, and what replaces it.
_CUDA_CHANGES = (
    ("drop a barrier", r"__syncthreads\(\);", ";"),
    ("drop a memset", r"\bcudaMemset(Async)?\(.*\);", ";"),
    ("shift a comparison", r" < (?![^;]*;.*\))", " <= "),  # but not a for loop's
    ("add for atomic", r"\batomicAdd\((.*), (.*)\);", r"*(\1) += \2;"),
    ("zero for -inf", r"-INFINITY", "0.0f"),
)

Change = tuple[str, str]  # its name, and the text that replaces the node


@dataclass(frozen=True)
class Mutant:
    change: str
    line: int
    before: str  # the lines that it changes
    after: str
    source: str


def mutate(source: str, name: str, task: str, spared: Collection[str]) -> list[Mutant]:
    """Every mutant of the blocks that are marked as this task's, but for `spared` functions."""
    blocks = [block for block in solution_blocks(source, name) if block.task == task]
    if not name.endswith(".py"):
        return [mutant for block in blocks for mutant in _in_cuda(source, block)]
    mutants: dict[str, Mutant] = {}
    for function in _with_methods(ast.parse(source).body):
        if not isinstance(function, ast.FunctionDef) or function.name in spared:
            continue
        is_kernel = any("jit" in ast.unparse(item) for item in function.decorator_list)
        for node in (node for statement in function.body for node in ast.walk(statement)):
            if not isinstance(node, ast.expr | ast.stmt):
                continue
            if any(block.begin < node.lineno <= block.end for block in blocks):
                changes = _in_kernel(node, function) if is_kernel else _in_wrapper(node)
                for change in changes:
                    mutant = _replace(source, node, *change)
                    mutants.setdefault(mutant.source, mutant)
    return sorted(mutants.values(), key=lambda mutant: mutant.line)


def _with_methods(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        yield from _with_methods(node.body) if isinstance(node, ast.ClassDef) else [node]


def _in_cuda(source: str, block: Block) -> Iterator[Mutant]:
    lines = source.split("\n")
    for index in range(block.begin + 1, block.end):
        code = lines[index].partition("//")[0]
        for change, pattern, replacement in _CUDA_CHANGES:
            for found in re.finditer(pattern, code):
                after = code[: found.start()] + found.expand(replacement) + code[found.end() :]
                text = "\n".join([*lines[:index], after, *lines[index + 1 :]])
                yield Mutant(change, index + 1, lines[index].strip(), after.strip(), text)


def _in_kernel(node: ast.AST, kernel: ast.FunctionDef) -> Iterator[Change]:
    text = ast.unparse(node)
    match node:
        case ast.Call():
            yield from _in_call(node, kernel)
        case ast.Compare(left, [operator], right) if type(operator) in _SHIFTED:
            shifted = ast.Compare(left, [_SHIFTED[type(operator)]()], right)
            yield "shift a comparison", ast.unparse(shifted)
        case ast.BinOp(left, ast.BitAnd(), right):
            for half in (left, right):
                yield "drop half of a mask", f"({ast.unparse(half)})"
        case ast.Subscript(value, index) if f"({ast.unparse(index).strip('()')})" in _SWAPPED_INDEX:
            swapped = _SWAPPED_INDEX[f"({ast.unparse(index).strip('()')})"]
            yield "swap axes", f"({ast.unparse(value)}){swapped}"
        case ast.BinOp(ast.Subscript() as index, ast.Mult(), ast.Name(stride)):
            if other := _sibling(stride, kernel):
                yield "swap strides", f"{ast.unparse(index)} * {other}"
        case ast.AugAssign(target, ast.Add(), value):
            yield "overwrite a sum", f"{ast.unparse(target)} = {ast.unparse(value)}"
        case ast.AugAssign(_, ast.Mult(), _):
            yield "drop a rescale", "pass"
        case ast.Assign([ast.Name(target)]):
            unscaled = re.sub(rf"\b{target} \* \w+(\[:, None\])?(?=,| \+|$)", target, text, count=1)
            if unscaled != text:
                yield "drop a rescale", unscaled


def _in_call(call: ast.Call, kernel: ast.FunctionDef) -> Iterator[Change]:
    name = ast.unparse(call.func)
    keywords = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    if "mask" in keywords:
        yield "drop a mask", _with(call, mask=None, other=None)
    # Where lanes are never combined, a masked lane's value cannot reach another's result.
    lanes_meet = _ACROSS_LANES.search("\n".join(map(ast.unparse, kernel.body)))
    if keywords.get("other") in ("0", "0.0") and lanes_meet:
        yield "change other", _with(call, other="1" + keywords["other"][1:])
    if ast.unparse(call) == "float('-inf')":
        yield "zero for -inf", "0.0"
    if name == "tl.program_id" and ast.unparse(call)[-2] in "01":
        yield "swap grid axes", f"tl.program_id({1 - int(ast.unparse(call)[-2])})"
    elif keywords.get("axis") == "1":
        yield "swap axes", _with(call, axis="0")
    if name == "tl.where" and len(call.args) == 3:
        yield "drop a where", f"({ast.unparse(call.args[1])})"
    if name == "tl.atomic_add":
        yield "store for atomic", _with(call, sem=None).replace(name, "tl.store", 1)


def _in_wrapper(node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if name == "triton.cdiv":
            size, block = map(ast.unparse, node.args)
            yield "round a grid down", f"max(1, ({size}) // ({block}))"
        elif re.search(r"\b(new_)?zeros(_like)?$", name):
            yield "empty for zeros", ast.unparse(node).replace("zeros", "empty", 1)


def _sibling(name: str, kernel: ast.FunctionDef) -> str | None:
    """The neighbouring parameter that is also a size or a stride."""
    sizes = [arg.arg for arg in kernel.args.args if not arg.annotation and "ptr" not in arg.arg]
    if name not in sizes or len(sizes) < 2:
        return None
    return sizes[sizes.index(name) - 1 if sizes.index(name) else 1]


def _with(call: ast.Call, **keywords: str | None) -> str:
    """The call with these keyword arguments replaced, or removed for None."""
    changed = copy.copy(call)
    changed.keywords = [
        ast.keyword(item.arg, ast.Name(str(keywords[item.arg]))) if item.arg in keywords else item
        for item in call.keywords
        if item.arg not in keywords or keywords[item.arg] is not None
    ]
    return ast.unparse(changed)


def _replace(source: str, node: ast.expr | ast.stmt, change: str, text: str) -> Mutant:
    lines = source.split("\n")
    first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
    head = lines[first].encode()[: node.col_offset].decode()  # the offsets count bytes
    tail = lines[last].encode()[node.end_col_offset :].decode()
    before = " ".join(line.strip() for line in lines[first : last + 1])
    lines[first : last + 1] = [head + text + tail]
    return Mutant(change, node.lineno, before, lines[first].strip(), "\n".join(lines))

"""Edits that add what an expression lacks, or take away what is too much."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

from autograder.worker.experiments.function import (
    Edit,
    Editable,
    Type,
    called,
    loaded,
    stored,
)

_REDUCTIONS = {"sum": "0.0", "max": "float('-inf')", "min": "float('inf')"}


def access_masks(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Call):
        if not called(node).startswith(("load", "store", "atomic_")):
            continue
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        mask = named.get("mask") or next(iter(node.args[1 + (called(node) != "load") :]), None)
        for condition in _conditions(f, node):
            if mask is None:
                bug = f"This {called(node)} has no mask, so the lanes past the edge take part too."
                yield f.replace(node, f"{f.text(node)[:-1]}, mask={condition})", bug)
            else:
                bug = "This mask covers only some of the edges: one axis has no bound in it."
                yield f.replace(mask, f"({f.text(mask)}) & {condition}", bug)


def value_masks(f: Editable) -> Iterator[Edit]:
    """Masked lanes hold a value, and what is computed from it must be left out too."""
    for node in f.each(ast.Call):
        if called(node) not in _REDUCTIONS or not node.args:
            continue
        operand = node.args[0]
        bug = "Masked lanes past the end are not left out, so they count in a maximum or a sum."
        sources = [n for n in f.each(ast.Assign) if n.lineno < node.lineno]
        values = [n.value for n in sources if f.text(n.targets[0]) == f.text(operand)][-1:]
        for condition, value in itertools.product(_conditions(f, node), [operand, *values]):
            kept = f"tl.where({condition}, {f.text(value)}, {_REDUCTIONS[called(node)]})"
            yield f.replace(value, kept, bug)


def _conditions(f: Editable, node: Any) -> Iterator[str]:
    """The masks that there are, and then new ones: each index against each size."""
    known = f.defined_before(node)
    masks = [name for name in known if f.types[name].sort == "bool"]
    yield from (each for name in masks for each in _spellings(f, name))
    yield from dict.fromkeys(f"({f.text(c)})" for c in f.each(ast.Compare))
    sizes = [name for name in f.parameters("int") if not re.search("(?i)stride|block", name)]
    for name in known:
        if f.types[name].sort == "int" and f.types[name].shape:
            yield from (f"({each} < {size})" for each in _spellings(f, name) for size in sizes)


def tile_starts(f: Editable) -> Iterator[Edit]:
    """A program's or a step's number, used as if it were an offset."""
    numbers = {"": "program"} | {
        f.text(loop.target): "step"
        for loop in f.each(ast.For)
        if len(getattr(loop.iter, "args", ())) < 3
    }
    numbers |= {f.text(n.targets[0]): "program" for n in f.each(ast.Assign) if _is_id(n.value)}
    for node in f.each(ast.Name | ast.Call):
        owner = "program" if _is_id(node) else numbers.get(getattr(node, "id", None))  # type: ignore[arg-type]
        if owner and isinstance(getattr(f.parents[node], "op", None), ast.Add | ast.Sub):
            for name in f.parameters("int"):
                unit = "the block size" if f.is_block_size(name) else "its stride"
                bug = f"`{f.text(node)}` is the {owner}'s number, and is not multiplied by {unit}."
                yield f.replace(node, f"({f.text(node)} * {name})", bug)


def _is_id(node: Any) -> bool:
    return any(
        called(part) == "program_id"
        for part in (node, getattr(getattr(node, "func", None), "value", None))
    )


def unused_values(f: Editable) -> Iterator[Edit]:
    """A variable or a parameter that nothing uses is likely what is missing."""
    return missing_terms(f, f.unused)


def missing_terms(f: Editable, only: set[str] | None = None) -> Iterator[Edit]:
    counters = {name for n in f.each(ast.Assign) if _is_id(n.value) for name in stored(n)}
    counters |= {f.text(loop.target) for loop in f.each(ast.For)}
    starts = {name for name in stored(f.tree) if f.types.get(name) == Type("int")} - counters
    for node in _operands(f):
        text, sort = f.text(node), f.sort(node)
        known = [name for name in f.defined_before(node) if name not in loaded(node)]
        known = [name for name in known if only is None or name in only]
        for name in known:
            theirs = f.types[name]
            if sort == theirs.sort == "float":
                for operator, word in _FLOAT_TERMS.items():
                    bug = f"`{text[:50]}` lacks {word}" + (
                        f": `{name}` is never used." if only else "."
                    )
                    for term in _spellings(f, name):
                        yield f.replace(node, f"(({text}) {operator} {term})", bug)
            elif sort == theirs.sort == "bool":
                for term in _spellings(f, name):
                    bug = "This mask covers only one of the conditions that it needs."
                    yield f.replace(node, f"(({text}) & {term})", bug)
            elif sort in ("int", "pointer") and theirs.sort == "int":
                yield from _missing_offset(f, node, name, name in counters, name in starts)


_FLOAT_TERMS = {"*": "a factor", "/": "a division", "-": "a subtraction", "+": "a term"}


def _missing_offset(
    f: Editable, node: Any, name: str, counts: bool, starts: bool
) -> Iterator[Edit]:
    text, parent = f.text(node), f.parents[node]
    if counts or starts or f.types[name].shape:
        what = (
            "the loop's step" if name in {f.text(loop.target) for loop in f.each(ast.For)} else ""
        )
        bug = f"`{text[:50]}` lacks an offset: it should also depend on {what or f'`{name}`'}."
        if called(node) == "arange" or isinstance(node, ast.Name) or f.sort(node) == "pointer":
            yield f.replace(node, f"({text} + {name})", bug)
            for scalar in f.parameters("int") if counts else ():
                yield f.replace(node, f"({text} + {name} * {scalar})", bug)
    elif f.sort(node) == "int" and (
        isinstance(getattr(parent, "op", None), ast.Add) and name in f.parameters("int")
    ):
        bug = f"`{text[:50]}` is not multiplied by its stride or block size."
        yield f.replace(node, f"(({text}) * {name})", bug)


def _spellings(f: Editable, name: str) -> list[str]:
    has_matrices = any(len(known.shape) > 1 for known in f.types.values())
    return [name, f"{name}[:, None]"] if has_matrices and len(f.types[name].shape) == 1 else [name]


def _operands(f: Editable) -> Iterator[Any]:
    """The expressions to which something could be added, the last ones first."""
    for node in reversed(f.each(ast.Name | ast.Subscript | ast.Call | ast.BinOp | ast.Compare)):
        parent = f.parents[node]
        inside = isinstance(parent, ast.Subscript | ast.Attribute | ast.Tuple | ast.Expr)
        inside |= called(parent) in ("arange", "zeros", "full", "range")
        repeats = isinstance(getattr(parent, "op", None), ast.Mult) and f.sort(node) != "float"
        repeats |= isinstance(parent, ast.BinOp) and f.sort(node) == "pointer"
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if is_read and not inside and not repeats and f.sort(node) != "other":
            yield node


def rescaling(f: Editable) -> Iterator[Edit]:
    """A running sum of exponentials, whose reference point moves."""
    for loop in f.each(ast.For):
        carried = stored(loop) & set(f.defined_before(loop))
        maxima = [
            n for n in loop.body if isinstance(n, ast.Assign) and called(n.value) == "maximum"
        ]
        for maximum, node in itertools.product(maxima, loop.body):
            name = min(stored(node) & carried - loaded(maximum), default="")
            if f.sort(ast.Name(name)) != "float" or node.lineno <= maximum.lineno:
                continue
            bug = f"`{name}` is not rescaled when the running maximum changes."
            old, new = min(loaded(maximum) & carried, default=""), f.text(maximum.targets[0])
            saved = f.put(maximum, f"_old = {old}; {f.text(maximum)}")
            for function, axes in itertools.product(("exp", "exp2"), ("", "[:, None]")):
                text = f"{name} = {name} * tl.{function}(_old - {new}){axes}; {f.text(node)}"
                yield Edit(node, bug, (saved, f.put(node, text)))


def extra_terms(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.BinOp):
        for kept, extra in ((node.left, node.right), (node.right, node.left)):
            if f.sort(kept) == f.sort(node):
                bug = f"`{f.text(extra)[:50]}` does not belong in this expression."
                yield f.replace(node, f"({f.text(kept)})", bug)
    for node in f.each(ast.UnaryOp):
        yield f.replace(
            node, f"({f.text(node.operand)})", f"`{f.text(node)[:50]}` has the wrong sign."
        )
    for node in f.each(ast.Call):
        if called(node) in ("exp", "exp2") and node.args:
            operand = f.text(node.args[0])
            yield f.replace(node.args[0], f"-({operand})", f"`{operand[:50]}` has the wrong sign.")


def scalar_terms(f: Editable) -> Iterator[Edit]:
    """In an index that is worked out from the program's number."""
    words = {"*": "a factor", "%": "a modulo", "//": "a division"}
    for node in f.each(ast.Name | ast.BinOp):
        is_whole = not isinstance(getattr(f.parents[node], "op", None), ast.Mult)
        names = loaded(node)
        scalar = names and all(f.types.get(name) == Type("int") for name in names)
        if scalar and is_whole and names - set(f.parameters("int")):
            text = f.text(node)
            for (sign, word), name in itertools.product(words.items(), f.parameters("int")):
                yield f.replace(node, f"(({text}) {sign} {name})", f"`{text[:50]}` lacks {word}.")

"""Edits that undo a slip in one expression: an axis, a constant, an operator or a function."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from autograder.worker.experiments.function import Edit, Editable, called

_INFINITIES = ("float('-inf')", "float('inf')")
_AXIS_AT = {"program_id": 0, "num_programs": 0, "stride": 0, "size": 0}
_AXIS_AT |= dict.fromkeys(["sum", "max", "min", "argmax", "argmin", "cumsum", "expand_dims"], 1)
_OTHER_BASE = {"exp": "exp2", "exp2": "exp", "log": "log2", "log2": "log"}
_OTHER_FUNCTIONS = {
    **{"sqrt": "rsqrt", "rsqrt": "sqrt", "sum": "max", "max": "min sum", "min": "max"},
    **{"maximum": "minimum", "minimum": "maximum", "sin": "cos", "cos": "sin", "floor": "ceil"},
    **{"atomic_add": "atomic_max", "atomic_max": "atomic_min atomic_add", "argmin": "argmax"},
    **{"atomic_min": "atomic_max"},
}
_OTHER_OPERATORS: dict[type, str] = {
    **{ast.Add: "* -", ast.Sub: "+", ast.Mult: "+ /", ast.Div: "*", ast.FloorDiv: "% /"},
    **{ast.Mod: "//", ast.BitAnd: "|", ast.BitOr: "&", ast.LShift: ">>", ast.RShift: "<<"},
}
_OTHER_COMPARISONS: dict[type, str] = {
    **{ast.Lt: "<= > >=", ast.LtE: "< >= >", ast.Gt: ">= < <=", ast.GtE: "> <= <"},
    **{ast.Eq: "!=", ast.NotEq: "== >"},
}
_WIDER = dict.fromkeys(["float16", "bfloat16", "half"], "float32") | {"int32": "int64 float32"}
_WIDER |= dict.fromkeys(["int8", "uint8", "int16"], "int32")


def axes(f: Editable) -> Iterator[Edit]:
    turned = {"[:, None]": "[None, :]", "[None, :]": "[:, None]"}
    broadcasts = [node for node in f.each(ast.Subscript) if f.text(node)[-9:] in turned]
    flips = {
        node: f.put(node, f.text(node)[:-9] + turned[f.text(node)[-9:]]) for node in broadcasts
    }
    for statement, group in itertools.groupby(broadcasts, f.statement):
        nodes = list(group)
        for node in nodes:
            bug = f"`{f.text(node)}` is broadcast along the wrong axis."
            yield Edit(node, bug, (flips[node],))
        if len(nodes) > 1:
            bug = "Rows and columns are swapped: each broadcast here runs along the other axis."
            yield Edit(statement, bug, tuple(flips[node] for node in nodes))
    if any(len(known.shape) > 1 for known in f.types.values()):
        for node in f.each(ast.Name | ast.Call):
            known = f.types.get(getattr(node, "id", ""))
            is_vector = len(known.shape) == 1 if known else called(node) in ("sum", "max")
            if is_vector and isinstance(f.parents[node], ast.BinOp | ast.Compare):
                bug = f"`{f.text(node)}` has one axis, and is broadcast along the wrong one."
                yield f.replace(node, f"{f.text(node)}[:, None]", bug)
    for node in f.each(ast.Call | ast.Subscript):
        yield from _other_axis(f, node)


def _other_axis(f: Editable, node: Any) -> Iterator[Edit]:
    name, axis = called(node), None
    if name in _AXIS_AT:
        named = [keyword.value for keyword in node.keywords if keyword.arg in ("axis", "dim")]
        axis = next(iter(named or node.args[_AXIS_AT[name] :]), None)
        if axis is None and _AXIS_AT[name] and len(node.args) == 1:
            for number in (1, 0):
                bug = "This reduction has no axis, so it merges the whole tile into one value."
                yield f.replace(node, f"{f.text(node)[:-1]}, axis={number})", bug)
    elif isinstance(node, ast.Subscript):
        axis = node.slice
    if isinstance(axis, ast.Constant) and isinstance(axis.value, int):
        for number in {0, 1, max(1, axis.value + 1)} - {axis.value}:
            yield f.replace(axis, str(number), f"`{f.text(node)[:60]}` takes the wrong axis.")


def padding(f: Editable) -> Iterator[Edit]:
    bug = "The lanes that this load masks off hold a value (`other`) that changes the result."
    for node in f.each(ast.Call):
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        if called(node) == "load" and ("mask" in named or len(node.args) > 1):
            other = named.get("other") or next(iter(node.args[2:]), None)
            for value in ("0.0", *_INFINITIES, "1.0"):
                if other is None:
                    yield f.replace(node, f"{f.text(node)[:-1]}, other={value})", bug)
                else:
                    yield f.replace(other, value, bug)


def fillers(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Call):
        if called(node) == "where" and len(node.args) == 3:
            for side in filter(_is_number, node.args[1:]):
                for value in ("0.0", *_INFINITIES, "1.0"):
                    wrong = f"`{f.text(side)}` is the wrong value for the lanes that are left out."
                    yield f.replace(side, value, wrong)


def initial_values(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Assign):
        value, name = node.value, f.text(node.targets[0])
        bug = f"`{name}` starts at the wrong value."
        if called(value).startswith(("empty", "new_empty")):
            zeros = f.text(value.func).replace("empty", "zeros")
            yield f.replace(
                value.func,
                zeros,
                f"`{name}` starts uninitialised, and the result depends on what it held.",
            )
        elif _is_filled(value) and f.sort(node.targets[0]) in ("float", "tensor"):
            for start in ("0.0", *_INFINITIES, "1.0"):
                if f.sort(node.targets[0]) == "tensor":
                    yield f.replace(value, f"({f.text(value)}).fill_({start})", bug)
                else:
                    zeros = f"tl.zeros_like({f.text(value)}) + " if not _is_number(value) else ""
                    yield f.replace(value, zeros + start, bug)


def _is_number(node: Any) -> bool:
    inner = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(inner, ast.Constant) or called(inner) == "float"


def _is_filled(node: Any) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_filled(node.left) and _is_number(node.right)
    return _is_number(node) or called(node).removeprefix("new_").startswith(
        ("zeros", "full", "ones")
    )


def functions(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Call):
        name, function = called(node), f.text(node.func)
        if name in _OTHER_BASE:
            bug = f"`{name}` has the wrong base here: base 2 and base e differ by a factor log2(e)."
            yield f.replace(node.func, function.removesuffix(name) + _OTHER_BASE[name], bug)
        if name in ("max", "min") and len(node.args) == 2 and function != name:
            bug = f"`{function}` reduces along an axis. `{function}imum` works element by element."
            yield f.replace(node.func, f"{function}imum", bug)
        if name == "to" and "float32" not in f.text(node)[-12:]:
            yield f.replace(node, f"({f.text(node.func.value)})", "This cast loses precision.")
        for operand in node.args[:2] if name == "dot" else ():
            bug = f"`{f.text(operand)[:40]}` enters this product transposed."
            yield f.replace(operand, f"tl.trans({f.text(operand)})", bug)
    for node in f.each(ast.BinOp):
        shapes = [f.types.get(getattr(side, "id", "")) for side in (node.left, node.right)]
        if isinstance(node.op, ast.Mult) and all(s and len(s.shape) == 2 for s in shapes):
            bug = "`*` multiplies element by element, where a matrix product is needed."
            yield f.replace(node, f"tl.dot({f.text(node.left)}, {f.text(node.right)})", bug)
    for node in f.each(ast.Attribute):
        if node.attr in _WIDER and isinstance(node.value, ast.Name):
            bug = f"`{node.attr}` is too narrow a type for the values here."
            for wider in _WIDER[node.attr].split():
                yield f.replace(node, f"{node.value.id}.{wider}", bug)


def other_functions(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Call):
        name = called(node)
        for other in _OTHER_FUNCTIONS.get(name, "").split():
            text = f.text(node.func).removesuffix(name) + other
            yield f.replace(node.func, text, f"`{name}` is the wrong function here.")
        if name in ("trans", "abs", "sqrt", "exp", "log") and node.args:
            yield f.replace(node, f"({f.text(node.args[0])})", f"`{name}` does not belong here.")


def shared_stores(f: Editable) -> Iterator[Edit]:
    bug = "Several programs have a share in these cells, but this store overwrites the others'."
    for node in f.each(ast.Call):
        for atomic in ("atomic_add", "atomic_max") if called(node) == "store" else ():
            yield f.replace(node.func, f.text(node.func).removesuffix("store") + atomic, bug)


def rounding(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.BinOp):
        if isinstance(node.op, ast.FloorDiv):
            left, right = f.text(node.left), f.text(node.right)
            bug = f"`{f.text(node)[:60]}` rounds down, so the last, partial tile is left out."
            yield f.replace(node, f"((({left}) + ({right}) - 1) // ({right}))", bug)


def comparisons(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Compare):
        sides = f.text(node.left), f.text(node.comparators[0])
        for number, other in enumerate(_OTHER_COMPARISONS.get(type(node.ops[0]), "").split()):
            how = "the wrong way round" if number else "wrong where its two sides are equal"
            text = f"(({sides[0]}) {other} ({sides[1]}))"
            yield f.replace(node, text, f"The comparison `{f.text(node)[:60]}` is {how}.")


def operators(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.BinOp):
        left, right = f.text(node.left), f.text(node.right)
        for other in _OTHER_OPERATORS.get(type(node.op), "").split():
            bug = f"The operator between `{left[-40:]}` and `{right[:40]}` is the wrong one."
            yield f.replace(node, f"(({left}) {other} ({right}))", bug)
    for node in f.each(ast.BoolOp):
        other = " | " if isinstance(node.op, ast.Or) else " & "
        for joint in (other, " & " if other == " | " else " | "):
            text = joint.join(f"({f.text(value)})" for value in node.values)
            yield f.replace(node, text, "These conditions are joined by the wrong operator.")


def constants(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Constant):
        parent = f.parents[node]
        if type(node.value) in (int, float) and (
            isinstance(parent, ast.BinOp | ast.Compare | ast.UnaryOp)
            or called(parent) in ("range", "maximum", "minimum")
        ):
            value = node.value
            for other in {value + 1, value - 1, 2 * value, *([1 / value] if value % 1 else [])}:
                if other != value:
                    yield f.replace(node, f"({other})", f"The constant {value} is wrong here.")

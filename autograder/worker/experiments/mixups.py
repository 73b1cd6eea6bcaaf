"""Edits that undo a mix-up: of two operands, of brackets, or of one name for another."""

import ast
import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from autograder.worker.experiments.function import Edit, Editable, Type, called, loaded


def orders(f: Editable) -> Iterator[Edit]:
    """Two operands, arguments or items that have changed places."""
    for node in f.each(ast.BinOp | ast.Call | ast.Tuple):
        if isinstance(node, ast.BinOp):
            items = [node.left, node.right] * isinstance(node.op, ast.Sub | ast.Div)
        else:
            items = node.args if isinstance(node, ast.Call) else node.elts
        if isinstance(f.parents[node], ast.Subscript) and f.text(node).count(":"):
            continue
        for one, other in itertools.combinations(items, 2):
            close = items.index(other) - items.index(one) <= 3
            alike = f.sort(one) == f.sort(other) or called(node) == "where"
            alike |= not f.is_kernel and "tensor" not in (f.sort(one), f.sort(other))
            alike &= called(node) != "cdiv" or not isinstance(other, ast.Constant)
            if close and alike and f.text(one) != f.text(other) and called(node) != "maximum":
                brackets = "({})" if isinstance(node, ast.BinOp) else "{}"
                texts = [brackets.format(f.text(item)) for item in (other, one)]
                bug = f"`{f.text(one)[:40]}` and `{f.text(other)[:40]}` are in each other's place."
                yield Edit(node, bug, (f.put(one, texts[0]), f.put(other, texts[1])))


def exchanges(f: Editable) -> Iterator[Edit]:
    """Two parameters that have changed places throughout a statement."""
    for statement in f.each(ast.Assign | ast.AugAssign | ast.Expr):
        used = [name for name in f.parameters("int") if name in loaded(statement)]
        nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        used = [name for name in used if not f.is_block_size(name)]
        for one, other in itertools.combinations(used[:5], 2):
            swap = {one: other, other: one}
            splices = tuple(f.put(node, swap[node.id]) for node in nodes if node.id in swap)
            yield Edit(statement, f"`{one}` and `{other}` are in each other's place.", splices)


def brackets(f: Editable) -> Iterator[Edit]:
    def sign(node: Any) -> str:
        return f.source[f.span(node.left)[1] : f.span(node.right)[0]].decode().strip("() ")

    def whole(node: Any) -> str:
        return f"({f.text(node)})"

    for node in f.each(ast.BinOp):
        left, right, parent = node.left, node.right, f.parents[node]
        bug = f"A bracket is missing or in the wrong place in `{f.text(node)[:60]}`."
        tail = f" {sign(node)} {whole(right)}"
        if isinstance(left, ast.Call) and left.args:  # f(a) + b, for f(a + b)
            rest = (f.span(left)[1], f.span(node)[1], "")
            yield Edit(node, bug, (f.put(left.args[0], whole(left.args[0]) + tail), rest))
        if isinstance(parent, ast.Call) and parent.args[:1] == [node]:  # and the reverse
            start, end = f.span(parent)
            outside = (start, start, "("), (end, end, f"{tail})")
            yield Edit(node, bug, (f.put(node, f.text(left)), *outside))
        if isinstance(left, ast.BinOp):  # a * b + c, for a * (b + c)
            text = f"({whole(left.left)} {sign(left)} ({whole(left.right)}{tail}))"
            yield f.replace(node, text, bug)
            text = f"({whole(left.left)}{tail} {sign(left)} {whole(left.right)})"
            yield f.replace(
                node, text, f"`{f.text(right)[:40]}` should apply to only one of the terms."
            )
        if isinstance(right, ast.BinOp):  # a + b * c, for (a + b) * c
            head = f"({whole(left)} {sign(node)} {whole(right.left)})"
            yield f.replace(node, f"({head} {sign(right)} {whole(right.right)})", bug)


def names(f: Editable) -> Iterator[Edit]:
    """Another variable of the same type: first those that are never used, or are named alike."""
    unused, ranked = f.unused, []
    uses = [n for n in f.each(ast.Name) if isinstance(n.ctx, ast.Load) and n.id in f.types]
    uses = [node for node in uses if not isinstance(f.parents[node], ast.Return)]
    for node in uses:
        mine = f.types[node.id]
        twins = [n for n in uses if n.id == node.id and f.statement(n) is f.statement(node)]
        for name in f.defined_before(node):
            theirs = f.types[name]
            fits = len(theirs.shape) == len(mine.shape) or mine.sort == "bool"
            fits |= (
                not mine.shape
                and getattr(f.parents[node], "left", None) is node
                and isinstance(f.parents[node], ast.Compare)
            )
            if name != node.id and theirs.sort == mine.sort != "other" and fits:
                rank = difflib.SequenceMatcher(None, name, node.id).ratio() + (name in unused)
                rank -= 0.5 * (name.isupper() != node.id.isupper())
                bug = _blame(f, node, name)
                ranked.append((rank, f.replace(node, name, bug)))
                if twins[0] is node and twins[1:]:
                    ranked.append((rank, Edit(node, bug, tuple(f.put(n, name) for n in twins))))
    for node in f.each(ast.Call):
        for name in f.defined_before(node) if called(node) == "arange" else ():
            if f.types[name].sort == "int" and len(f.types[name].shape) == 1:
                bug = f"`{f.text(node)}` counts within the tile, and not in the whole tensor."
                ranked.append((1.0, f.replace(node, name, bug)))
    yield from (edit for _, edit in sorted(ranked, key=lambda pair: -pair[0]))


def _blame(f: Editable, node: Any, right: str) -> str:
    """Where an integer of another kind mends it, that may be by chance, so say only where."""
    parameters, parent = f.parameters("int"), f.parents[node]
    scalar = f.types[node.id] == Type("int") and isinstance(parent, ast.BinOp)
    if scalar and (node.id in parameters) != (right in parameters):
        return f"`{f.text(parent)[:60]}` does not compute the right value."
    return f"`{node.id}` is the wrong {_role(f, node, right)} here."


def _role(f: Editable, node: Any, right: str) -> str:
    sort, parent = f.sort(node), f.parents[node]
    if sort != "int":
        return {"pointer": "pointer", "bool": "mask", "tensor": "tensor"}.get(sort, "value")
    if f.types[right].shape:
        return "index"
    if isinstance(parent, ast.Compare):
        return "bound for the mask"
    if called(parent) == "range":
        return "step for the loop" if parent.args[2:] == [node] else "bound for the loop"
    if isinstance(getattr(parent, "op", None), ast.Mult):
        return "block size" if f.is_block_size(right) else "stride"
    return "size" if isinstance(parent, ast.Call | ast.Tuple) else "value"

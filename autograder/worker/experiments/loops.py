"""Mistakes in what a loop carries from step to step: as read from the source, and as edits."""

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from autograder.worker.experiments.function import Edit, Editable, called, loaded, stored

_SIMPLE = ast.Assign | ast.AugAssign | ast.Expr


def overwritten(f: Editable) -> Iterator[tuple[Any, str]]:
    """Assignments to a variable from before the loop, whose earlier value nothing ever reads."""
    for loop in f.each(ast.For | ast.While):
        updated = {f.text(n.target) for n in ast.walk(loop) if isinstance(n, ast.AugAssign)}
        later = {name for n in f.each(ast.stmt) if n.lineno > loop.end_lineno for name in loaded(n)}
        for index, node in enumerate(loop.body):
            name = f.text(node.targets[0]) if isinstance(node, ast.Assign) else ""
            read = {each for earlier in loop.body[: index + 1] for each in loaded(earlier)}
            if name in later - read - updated and name in f.defined_before(loop):
                yield (
                    node,
                    (
                        f"Each step of the loop overwrites `{name}`, so only the last tile counts, "
                        "and the earlier tiles are lost."
                    ),
                )


def never_updated(f: Editable) -> Iterator[tuple[Any, str]]:
    """A running value that starts as a constant, and that the loop reads but never assigns."""
    for loop in f.each(ast.For | ast.While):
        for node in f.each(ast.Assign):
            name = f.text(node.targets[0])
            starts = called(node.value) in ("zeros", "full") or "'-inf'" in f.text(node.value)[:30]
            once = sum(name in stored(each) for each in f.each(_SIMPLE)) == 1
            combined = (loaded(call) for call in ast.walk(loop) if called(call) == "maximum")
            if starts and once and node.lineno < loop.lineno and any(name in c for c in combined):
                yield node, f"The loop never updates `{name}`, so each step sees its first value."


def accumulation(f: Editable) -> Iterator[Edit]:
    for node, bug in overwritten(f):
        name, value = f.text(node.targets[0]), f.text(node.value)
        for text in (f"{name} + ({value})", f"tl.maximum({name}, {value})"):
            yield f.replace(node.value, text, bug)
    for node in f.each(ast.Assign):
        name, value, loop = f.text(node.targets[0]), f.text(node.value), f.loop_around(node)
        for old in f.defined_before(loop) if loop and called(node.value) in ("max", "sum") else ():
            if f.types[old] == f.types.get(name) and old in stored(loop):
                bug = f"`{name}` comes from this tile alone, and ignores the earlier tiles."
                yield f.replace(node.value, f"tl.maximum({old}, {value})", bug)
    for node in f.each(ast.AugAssign):
        name, value = f.text(node.target), f.text(node.value)
        yield f.replace(
            node, f"{name} = {value}", f"This adds the earlier `{name}` once too often."
        )
        yield f.replace(node, f"{name} += {value}", f"`{name}` is updated by the wrong operator.")
        if f.sort(node.target) == "pointer":
            bug = f"`{name}` advances by the wrong amount at each step."
            for factor in f.parameters("int"):
                yield f.replace(node.value, f"({value}) * {factor}", bug)


def updates(f: Editable) -> Iterator[Edit]:
    """A statement that is missing from the end of a loop."""
    for loop in f.each(ast.For):
        last = loop.body[-1]
        for name in f.defined_before(loop):
            if name in stored(loop) or name not in loaded(loop):
                continue
            mine = f.types[name]
            uses = (n for n in f.each(ast.Name) if n.id == name and n.lineno > loop.lineno)
            place = next(uses, loop)
            if mine.sort == "float":
                bug = f"The loop never updates `{name}`, so each step sees its first value."
                for new in sorted(new for new in stored(loop) if f.types.get(new) == mine):
                    yield Edit(place, bug, (f.after(last, f"{name} = {new}"),))
            elif mine.sort in ("pointer", "int") and mine.shape:
                bug = f"The loop never advances `{name}`, so each step uses the same positions."
                blocks = [each for each in f.parameters("int") if f.is_block_size(each)]
                for block, stride in itertools.product(blocks, ["1", *f.parameters("int")]):
                    yield Edit(place, bug, (f.after(last, f"{name} += {block} * {stride}"),))
        if called(loop.iter) == "range" and len(loop.iter.args) < 3:
            limits = ", ".join(["0", *map(f.text, loop.iter.args)][-2:])
            for step in f.parameters("int"):
                bug = "The loop's step is 1, where each step covers a whole tile."
                yield f.replace(loop.iter, f"range({limits}, {step})", bug)


def moves(f: Editable) -> Iterator[Edit]:
    """A statement at the wrong depth, or in the wrong order."""
    for loop in f.each(ast.For):
        siblings = getattr(f.parents[loop], "body", [])
        following = siblings[siblings.index(loop) + 1 :] if loop in siblings else []
        body = [node for node in loop.body if isinstance(node, _SIMPLE)]
        for count in (1, 2):
            if len(tail := body[-count:]) < len(body):
                text = "; ".join(map(f.text, tail))
                splices = (*(f.put(node, "pass") for node in tail), f.after(loop, text))
                yield Edit(tail[0], "This runs at every step, but belongs after the loop.", splices)
        for node in f.each(ast.Assign):
            if called(node.value) in ("zeros", "full") and node.lineno < loop.lineno:
                start, bug = (
                    f.span(loop.body[0])[0],
                    "This is set once, but must start afresh at each step of a loop.",
                )
                yield Edit(
                    node, bug, ((start, start, f"{f.text(node)}\n{' ' * loop.body[0].col_offset}"),)
                )
        for node in following[:1]:
            if isinstance(node, _SIMPLE):
                splices = (f.put(node, "pass"), f.after(loop.body[-1], f.text(node)))
                yield Edit(node, "This runs once, after the loop, but belongs inside it.", splices)
        for node in body:
            if called(getattr(node, "value", None)) in ("zeros", "full") or f.text(node).endswith(
                "= 0.0"
            ):
                start = f.span(loop)[0]
                before = (start, start, f"{f.text(node)}\n{' ' * loop.col_offset}")
                bug = "Each step of the loop resets this, so the earlier tiles are lost."
                yield Edit(node, bug, (f.put(node, "pass"), before))
            if stored(node) & set(f.defined_before(loop)) and node is not loop.body[-1]:
                bug = (
                    f"`{min(stored(node))}` is updated too early: a later line needs its old value."
                )
                yield Edit(node, bug, (f.put(node, "pass"), f.after(loop.body[-1], f.text(node))))
        for one, other in itertools.pairwise(body):
            if stored(one) & (loaded(other) | stored(other)) or stored(other) & loaded(one):
                splices = (f.put(one, f.text(other)), f.put(other, f.text(one)))
                yield Edit(one, "This line and the next are in the wrong order.", splices)

"""Edits to a wrapper's sizes and grids."""

import ast
import re
from collections.abc import Iterator

from autograder.worker.experiments.function import Edit, Editable, called


def sizes(f: Editable) -> Iterator[Edit]:
    for node in f.each(ast.Call | ast.Subscript):
        if found := re.fullmatch(r"len\((\w+)\)|(\w+)\.(?:shape\[.+\]|size\(.+\))", f.text(node)):
            bug = f"`{f.text(node)}` is the length of one axis, and not the number of elements."
            yield f.replace(node, f"{found[1] or found[2]}.numel()", bug)
    for node in f.each(ast.Tuple):
        if len(node.elts) > 1 and any(called(item) == "cdiv" for item in node.elts):
            bug = "The grid has more axes than the kernel reads with `tl.program_id`."
            yield f.replace(node, f"({' * '.join(f'({f.text(e)})' for e in node.elts)},)", bug)


def grids_of(f: Editable) -> list[ast.expr]:
    """What is in the brackets of each launch."""
    return [node.func.slice for node in f.each(ast.Call) if isinstance(node.func, ast.Subscript)]


def grids(f: Editable) -> Iterator[Edit]:
    bug = "The grid has too few programs to cover the result."
    launches = grids_of(f)
    names = {f.text(node) for node in launches}
    values = [*launches, *(n.value for n in f.each(ast.Assign) if f.text(n.targets[0]) in names)]
    for node in (getattr(value, "body", value) for value in values):  # it may be a lambda
        for size in node.elts if isinstance(node, ast.Tuple) else ():
            whole = [name for name in f.defined_before(node) if f.types[name].sort == "int"]
            whole += map(f.text, getattr(size, "args", [])[:1])  # what is divided into blocks
            for text in (f"2 * ({f.text(size)})", *whole, f"16 * ({f.text(size)})"):
                yield f.replace(size, text, bug)
        if isinstance(node, ast.Tuple) and len(node.elts) == 1:
            lacks = "The grid has one axis, but the kernel reads `tl.program_id(1)` too."
            yield f.replace(node, f"({f.text(node.elts[0])} + 16, 16)", lacks)

"""Which edits are worth trying for a failure, the likeliest first."""

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from autograder.worker.experiments import launches, loops, mixups, omissions, slips
from autograder.worker.experiments.function import Edit, Editable, loaded, stored

Family = Callable[[Editable], Iterator[Edit]]
_FIRST_SHARE = 70
_LOOSE = (mixups.names, slips.operators, slips.other_functions, slips.constants)
_IN_WRAPPERS = (
    *(
        slips.rounding,
        slips.axes,
        slips.initial_values,
        launches.sizes,
        launches.grids,
        slips.operators,
    ),
    *(mixups.orders, mixups.names, slips.functions, omissions.extra_terms, mixups.brackets),
)


@dataclass(frozen=True)
class Symptoms:
    faults: frozenset[str]
    line: int  # of the fault
    unwritten: bool
    padded: bool  # a load had masked lanes
    loops: bool  # a loop had several steps
    idle: bool  # a program had nothing to store, so more of them are not the remedy

    @property
    def of_addresses(self) -> bool:
        """Then no change to a floating-point value can help."""
        return self.unwritten or bool(self.faults - {"uninitialised"})


def edits(functions: Sequence[Editable], seen: Symptoms) -> Iterator[tuple[Editable, Edit]]:
    """A family with many edits is cut short, and the rest are tried after the other families."""
    tried = {f.source.decode() for f in functions}
    queues = [
        (f, _worthwhile(f, family, seen))
        for family in _families(seen)
        for f in sorted(functions, key=lambda f: f.is_kernel == (family is mixups.orders))
        if f.is_kernel or family in _IN_WRAPPERS
    ]
    for share in (_FIRST_SHARE, None):
        for f, queue in queues:
            for edit in itertools.islice(queue, share):
                if (source := f.edited(edit)) not in tried:
                    tried.add(source)
                    yield f, edit


def _worthwhile(f: Editable, family: Family, seen: Symptoms) -> Iterator[Edit]:
    only_integers = seen.of_addresses and f.is_kernel and family is not omissions.access_masks
    feeding = _feeding(f, seen.line) if f.is_kernel and seen.of_addresses else None
    for edit in family(f):
        statement = f.statement(edit.node)
        if only_integers and isinstance(edit.node, ast.expr) and f.sort(edit.node) == "float":
            continue
        if feeding and statement not in feeding and not isinstance(statement, ast.For):
            continue
        if family in _LOOSE and (extent := _extent(f, statement)):
            edit = replace(edit, bug=extent)
        yield replace(edit, loose=family in (*_LOOSE, mixups.exchanges, launches.grids))


def _feeding(f: Editable, line: int) -> set[ast.stmt]:
    """The statement at this line of the file, and those that its variables come from."""
    simple = f.each(ast.Assign | ast.AugAssign | ast.Expr)
    found = {f.statement(node) for node in f.each(ast.Call) if f.line(node) == line}
    while True:
        names = {name for statement in found for name in loaded(statement)}
        indices = {name for name in names if f.sort(ast.Name(name)) != "float"}
        if not (more := {statement for statement in simple if stored(statement) & indices} - found):
            return found
        found |= more


def _extent(f: Editable, statement: ast.stmt) -> str:
    """A larger grid or a longer loop is often harmless, so edits mend a short one by chance."""
    if not isinstance(statement, ast.Assign):
        return ""
    name = f.text(statement.targets[0])
    if any(name == f.text(grid) for grid in launches.grids_of(f)):
        return "This grid is the wrong size: its programs do not match the tiles of the result."
    if any(name in map(f.text, getattr(loop.iter, "args", ())[:2]) for loop in f.each(ast.For)):
        return f"`{name}` is the wrong bound for the loop."
    return ""


def _families(seen: Symptoms) -> list[Family]:
    """Those with few edits and one meaning come before those that could pass by accident."""
    values = not seen.of_addresses
    carried = values and seen.loops
    wanted: list[tuple[Family, bool]] = [
        (slips.rounding, True),
        (loops.accumulation, seen.loops),
        (omissions.rescaling, carried),
        (omissions.tile_starts, True),
        (slips.padding, values and seen.padded),
        (slips.fillers, values),
        (slips.initial_values, True),
        (slips.functions, values),
        (slips.axes, True),
        (launches.sizes, True),
        (loops.moves, True),
        (loops.updates, seen.loops),
        (slips.comparisons, True),
        (mixups.exchanges, True),
        (mixups.orders, True),
        (mixups.names, not values),
        (launches.grids, not seen.faults and not seen.idle),
        (omissions.access_masks, bool(seen.faults)),
        (slips.shared_stores, "race" in seen.faults),
        (omissions.value_masks, values and seen.padded),
        (omissions.unused_values, True),
        (mixups.names, values),
        (slips.operators, True),
        (omissions.extra_terms, True),
        (omissions.scalar_terms, True),
        (mixups.brackets, True),
        (slips.other_functions, values),
        (slips.constants, True),
        (omissions.missing_terms, True),
    ]
    return [family for family, applies in wanted if applies]

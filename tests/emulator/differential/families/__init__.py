"""The generators of cases, one module to a family of operations."""

import functools

from . import casts, control, elementwise, libdevice, memory, products, reductions, shapes

FAMILIES = {
    module.__name__.rpartition(".")[2]: module
    for module in (elementwise, casts, reductions, shapes, products, memory, control, libdevice)
}


@functools.cache
def family(name):
    return list(FAMILIES[name].cases())


def all_cases():
    return [case for name in FAMILIES for case in family(name)]

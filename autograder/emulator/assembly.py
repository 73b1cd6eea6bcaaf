"""Run the whole compiler for the emulated card, and read what it made of a kernel."""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import triton
from triton.compiler.compiler import compile as real_compile

from autograder.emulator.compiler import target_of
from autograder.emulator.profile import Code, Instructions

# A pattern of PTX, its kind, and about how many cycles a warp takes to issue it. The first fits.
_COSTS = [
    (re.compile(pattern), kind, cycles)
    for pattern, kind, cycles in (
        (r"mov|ld\.param|cvta|\w*mma|ldmatrix|ret", "other", 0),
        (r"(div|rcp|sqrt)\..*f64", "float64", 40),
        (r"cvt.*f64", "float64", 8),
        (r".*\.f64", "float64", 2),
        (r"(div|rem)\.[su]64", "division", 40),
        (r"(div|rem)\.[su]", "division", 15),
        (r"mul\.hi\.u32|xor|mul\.wide\.u32", "random", 1.4),
        (r"ex2|lg2|rcp|r?sqrt|sin|cos|tanh|div", "other", 4),
        (r"shfl|redux|bar|(ld|st)\.shared|stmatrix", "exchange", 3),
        (r"(ld|st)\.global|atom|red\.|cp\.async\.c", "memory", 4),
        (r"(add|sub|mul|mad|shl|setp)\..*[sub]64", "other", 2),
        (r"", "other", 1),
    )
]
_STATEMENT = re.compile(r"^[\s{]*(?:@!?%?\w+\s+)?([a-z][\w.:]*)([^;\n]*);|^(\$\w+):", re.MULTILINE)


def compile_whole(kernel: Any) -> Code:
    """`kernel` is the emulator's stand-in, which keeps the result."""
    if kernel.code is None:
        compiled = real_compile(kernel.src, target_of(kernel.card), kernel.options)
        ptx = compiled.asm["ptx"]
        kernel.code = Code(
            *_registers_and_stack(compiled.asm["cubin"]),
            compiled.metadata.shared,
            tensor_cores=bool(re.search(r"\s(wg)?mma\.", ptx)),
            pipelined="cp.async" in ptx,
            **_instructions(ptx),
        )
    return kernel.code


def _registers_and_stack(cubin: bytes) -> tuple[int, int]:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    registers, stack = re.findall(r"REG:(\d+) STACK:(\d+)", shown)[0]
    return int(registers), int(stack)


def _instructions(ptx: str) -> dict[str, Any]:
    """A loop is what lies between a label and a later branch to it."""
    statements, labels, looped = _STATEMENT.findall(ptx), {}, set[int]()
    for number, (operation, operands, label) in enumerate(statements):
        labels[label] = number
        if operation.startswith("bra") and operands.strip() in labels:
            looped.update(range(labels[operands.strip()], number + 1))
    return {
        name: _added_up(each for n, each in enumerate(statements) if (n in looped) == inside)
        for name, inside in (("once", False), ("in_loops", True))
    }


def _added_up(statements: Iterable[tuple[str, str, str]]) -> Instructions:
    cycles, loads = defaultdict[str, float](float), []
    for operation, operands, label in statements:
        if label:
            continue
        kind, cost = next(row[1:] for row in _COSTS if row[0].match(operation))
        cycles[kind] += cost
        if load := re.match(r"ld\..*?global.*?(?:\.v(\d))?\.[a-z](\d+)$", operation):
            loads.append(int(load[1] or 1) * int(load[2]) // 8)
        elif operation.startswith("cp.async.c") and (
            size := re.search(r"\], (\w+)(,[^[]*)?$", operands)
        ):
            loads.append(int(size[1], 0))
    return Instructions(dict(cycles), len(loads), sum(loads))

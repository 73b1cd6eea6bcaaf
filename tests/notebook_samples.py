"""Notebooks for tests, and the cells of a right solution of task02."""

import json

IMPORTS = "import torch\nimport triton\nimport triton.language as tl"
KERNEL = """\
@triton.jit
def kernel(x, out, c, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i, i < n, 0.0) + c, i < n)"""
WRAPPER = """\
def add_block_triton(x, const_val):
    out = torch.empty_like(x)
    kernel[(triton.cdiv(len(x), 1024),)](x, out, const_val, len(x), B=1024)
    return out"""
WRONG = KERNEL.replace("+ c,", "- c,")
WORK = (IMPORTS, KERNEL, WRAPPER)


def notebook(*cells, outputs=()):
    """As Colab saves one: format 4.0, with no ids."""
    made = [
        {"cell_type": "code", "metadata": {}, "execution_count": None}
        | {"outputs": list(outputs), "source": cell.splitlines(keepends=True)}
        for cell in cells
    ]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 0}, indent=1)

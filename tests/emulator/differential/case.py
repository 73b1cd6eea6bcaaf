"""One generated kernel: its source, how to launch it, and what it gave."""

import ast
import functools
import hashlib
import re
import runpy
import textwrap
from dataclasses import dataclass

import numpy as np
import torch
import triton
import triton.language as tl

from .values import TORCH, Values

SLOT = 1032  # int64 cells for one result: one for its type and shape, then its bits
IMPORTS = "import triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice"


@triton.constexpr_function
def _header(dtype, shape, size):
    last = shape[-1] if len(shape) else 1
    kind = dtype.fp_mantissa_width if dtype.is_floating() else dtype.is_int_signed()
    return dtype.primitive_bitwidth + kind * 2**8 + len(shape) * 2**16 + last * 2**24 + size * 2**40


TYPE_NAMES = {_header.fn(getattr(tl, name), (), 0) & 0xFFFF: name for name in TORCH}


@triton.constexpr_function
def _unsigned(dtype):
    return tl.int1 if dtype == tl.int1 else tl.dtype(f"uint{dtype.primitive_bitwidth}")


@triton.jit
def keep(slot_ptr, result):
    """Store a result of any type and shape, so that both are compared along with its bits."""
    bits = result.to(_unsigned(result.dtype), bitcast=True).to(tl.int64)
    tl.store(slot_ptr, _header(result.dtype, result.shape, result.numel))
    if len(result.shape) == 0:
        tl.store(slot_ptr + 1, bits)
    else:
        tl.store(slot_ptr + 1 + tl.arange(0, result.numel), tl.reshape(bits, [result.numel]))


@dataclass(frozen=True)
class Result:
    dtype: str
    shape: tuple[int, ...]  # rank and last extent
    bits: np.ndarray  # unsigned, as wide as the type


@dataclass(frozen=True)
class Case:
    """The body's last line gives its results, or is `pass`. Changed inputs are results too.

    The inputs are `x_ptr`, `y_ptr` and `z_ptr`, loaded whole as `x`, `y` and `z` if the body uses
    those names, and `i` counts the first one's elements. The scalar arguments are `a`, `b`, `c`.
    """

    body: str
    inputs: tuple[Values, ...] = ()
    scalars: tuple = ()
    annotation: str = ""  # of `a`
    helpers: str = ""  # source of the functions that the body calls
    grid: tuple[int, ...] = (1,)
    ulps: int = 0  # for approximate operations only
    scale: float = 0.0  # where terms cancel, an ulp is that of a number at least this large
    arch: int = 80  # the architecture that the kernel is lowered for
    defined: bool = True  # False if the answer depends on the order of the threads

    @functools.cached_property
    def lines(self):
        return textwrap.dedent(self.body).strip().splitlines()

    @functools.cached_property
    def name(self):
        arguments = [values.label for values in self.inputs] + [repr(s) for s in self.scalars]
        arguments += [self.annotation] * bool(self.annotation)
        arguments += [f"sm_{self.arch}"] * (self.arch != 80)
        return f"{'; '.join(line.strip() for line in self.lines)} | {' '.join(arguments)}"

    @functools.cached_property
    def results(self):
        if self.lines[-1] == "pass":
            return []
        last = ast.parse(self.lines[-1], mode="eval").body
        parts = last.elts if isinstance(last, ast.Tuple) else [last]
        return [ast.get_source_segment(self.lines[-1], part) for part in parts]

    @functools.cached_property
    def source(self):
        names = set(re.findall(r"\w+", self.body))
        inputs = dict(zip("xyz", self.inputs, strict=False))
        lines = [f"i = tl.arange(0, {inputs['x'].tensor.numel()})"] if "i" in names else []
        for name, values in inputs.items():
            if name in names:
                lines.append(f"{name} = tl.load({name}_ptr + {_offsets(values.tensor)})")
        lines += self.lines[:-1]
        for n, result in enumerate(self.results):
            lines += [f"result{n} = {result}", f"keep(out_ptr + {n * SLOT}, result{n})"]
        parameters = ["out_ptr", *(f"{name}_ptr" for name in inputs), *"abc"[: len(self.scalars)]]
        if self.annotation:
            parameters[parameters.index("a")] += f": {self.annotation}"
        kernel = f"def kernel({', '.join(parameters)}):\n    " + "\n    ".join(lines)
        return f"{IMPORTS}\n{textwrap.dedent(self.helpers)}\n@triton.jit\n{kernel}\n"

    @functools.cached_property
    def digest(self):
        """Changes with anything that can change the GPU's answer."""
        digest = hashlib.sha256(repr((self.source, self.scalars, self.grid, self.arch)).encode())
        for values in self.inputs:
            # NaN's sign and payload vary with the torch that converted it.
            tensor = values.tensor
            plain = tensor.double().numpy() if tensor.is_floating_point() else tensor.numpy()
            digest.update(f"{values.dtype}{plain.tolist()}".encode())
        return digest.hexdigest()[:12]

    def load(self, folder):
        path = folder / f"case_{self.digest}.py"
        path.write_text(self.source)
        return runpy.run_path(str(path), {"keep": keep}, run_name=path.stem)["kernel"]

    def run(self, kernel, **options):
        """Launch what `load` gave on the current CUDA device, real or emulated."""
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        out = torch.zeros((len(self.results) or 1, SLOT), dtype=torch.int64, device="cuda")
        tensors = [values.tensor.clone().cuda() for values in self.inputs]
        kernel[self.grid](out, *tensors, *self.scalars, **options)
        results = [_read_slot(slot) for slot in out.cpu().numpy()[: len(self.results)]]
        for values, tensor in zip(self.inputs, tensors, strict=True):
            after = _bits(tensor)
            if not np.array_equal(after, _bits(values.tensor)):
                results.append(Result(values.dtype, (1, after.size), after))
        return results


def bits_type(dtype):
    return np.dtype(f"<u{TORCH[dtype].itemsize}")


def _bits(tensor):
    return tensor.flatten().view(torch.uint8).cpu().numpy().view(f"<u{tensor.itemsize}")


def _offsets(tensor):
    terms = []
    for axis, extent in enumerate(tensor.shape):
        index = ", ".join(":" if other == axis else "None" for other in range(tensor.dim()))
        terms.append(f"tl.arange(0, {extent})[{index}] * {tensor.stride(axis)}")
    return " + ".join(terms) if tensor.dim() > 1 else f"tl.arange(0, {tensor.numel()})"


def _read_slot(slot):
    header = int(slot[0])
    dtype = TYPE_NAMES[header & 0xFFFF]
    bits = slot[1 : 1 + (header >> 40)].astype(bits_type(dtype))
    return Result(dtype, (header >> 16 & 0xFF, header >> 24 & 0xFFFF), bits)

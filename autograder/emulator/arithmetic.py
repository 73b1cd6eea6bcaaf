"""The interpreter's arithmetic, corrected where it differs from a GPU's."""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from autograder.emulator import printing
from autograder.emulator.journal import Journal
from autograder.emulator.policy import Policy

# NumPy lacks these, so the interpreter keeps their bits in integers, and would add those.
_PACKED = {"bf16": torch.bfloat16, "fp8e5": torch.float8_e5m2, "fp8e4nv": torch.float8_e4m3fn}
_SHOWN_PRINTS = 20

# The interpreter builds its table of types anew at each call: a quarter of a scalar loop's time.
_scalar_dtype = functools.cache(interpreter._get_np_dtype)

_AS_IN_TORCH = """
    abs acos acosh add asin asinh atan atan2 atanh ceil copysign cos cosh div erf erfc erfcx erfinv
    exp exp2 expm1 floor fmax fmin fmod hypot isinf isnan ldexp lgamma log log10 log1p log2 mul pow
    rsqrt signbit sin sinh sqrt sub tan tanh trunc
""".split()  # noqa: SIM905
_LIBDEVICE: dict[str, Callable[..., torch.Tensor]] = {
    "cbrt": lambda x: x.sign() * x.abs() ** (1 / 3),
    "rcbrt": lambda x: x.sign() * x.abs() ** (-1 / 3),
    "exp10": lambda x: 10**x,
    "divide": torch.div,
    "fdivide": torch.div,
    "rcp": torch.reciprocal,
    "powi": torch.pow,
    "fma": lambda x, y, z: x * y + z,
    "fdim": lambda x, y: (x - y).clamp(min=0),
    "saturate": lambda x: x.clamp(0, 1),
    "normcdf": torch.special.ndtr,
    "normcdfinv": torch.special.ndtri,
    "tgamma": lambda x: torch.lgamma(x).exp(),
    "finite": torch.isfinite,
    "float_as_int": lambda x: x.float().view(torch.int32),
    "int_as_float": lambda x: x.int().view(torch.float32),
    "float2int_rz": torch.trunc,
    "float2int_rd": torch.floor,
    "float2int_ru": torch.ceil,
    **dict.fromkeys(["rint", "nearbyint", "llrint", "float2int", "float2ll"], torch.round),
    **dict.fromkeys(["round", "llround"], lambda x: (x.abs() + 0.5).floor().copysign(x)),
    **{name: getattr(torch.special, name, None) or getattr(torch, name) for name in _AS_IN_TORCH},
}


class Unsupported(Exception):
    """The kernel compiles, but only a GPU can run it."""


def numpy_dtype(dtype: Any) -> Any:
    return np.dtype(np.uint64) if dtype.scalar.is_ptr() else _scalar_dtype(dtype.scalar)


def _unpack(handle: TensorHandle) -> np.ndarray:
    packed = _PACKED.get(handle.dtype.scalar.name)
    if packed is None or handle.data.dtype.kind != "u":
        return handle.data
    return torch.from_numpy(handle.data.copy()).view(packed).float().numpy()


def _pack(data: np.ndarray, dtype: Any) -> TensorHandle:
    storage = numpy_dtype(dtype)
    if packed := _PACKED.get(dtype.name):
        values = torch.from_numpy(data.astype(np.float32)).to(packed)
        data = values.view(torch.uint16 if storage.itemsize == 2 else torch.uint8).numpy()
    return TensorHandle(data.astype(storage, copy=False), dtype)


class Arithmetic(InterpreterBuilder):
    journal: Journal
    policy: Policy
    probing = False
    largest_tile = 0
    dot_flops = 0
    _operation: Any = None
    _prints = 0

    def configure(self, journal: Journal, policy: Policy) -> None:
        self.journal, self.policy = journal, policy
        interpreter._get_np_dtype = numpy_dtype
        self.options: Any = dataclasses.replace(self.options, sanitize_overflow=False)

    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        self._operation = op
        data = op(_unpack(lhs), _unpack(rhs))
        # The interpreter labels a comparison with its operands' type, which breaks `&` on it.
        return _pack(data, tl.int1 if data.dtype == np.bool_ else lhs.dtype.scalar)

    def unary_op(self, arg: TensorHandle, op: Any) -> TensorHandle:
        self._operation = op
        return _pack(op(_unpack(arg)), arg.dtype.scalar)

    def on_float_error(self, error: str, flag: int) -> None:
        if error == "overflow" and self._operation in (np.exp, np.exp2):
            self.journal.clue("overflow", "This exponential overflows to infinity.")
        elif error == "invalid value" and self._operation is np.multiply:
            self.journal.clue("mask_by_product", "This product has infinity times zero in it.")

    # A GPU's maximum and minimum ignore a NaN, where NumPy's pass it on.
    def create_maxnumf(self, lhs: TensorHandle, rhs: TensorHandle) -> TensorHandle:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_minnumf(self, lhs: TensorHandle, rhs: TensorHandle) -> TensorHandle:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_fma(self, x: TensorHandle, y: TensorHandle, z: TensorHandle) -> TensorHandle:
        return _pack(_unpack(x).astype(np.float64) * _unpack(y) + _unpack(z), z.dtype.scalar)

    def get_bf16(self, value: float) -> TensorHandle:
        return _pack(np.array([value]), tl.bfloat16)

    def cast_impl(self, src: TensorHandle, dst_type: Any) -> TensorHandle:
        source, target = src.dtype.scalar, dst_type.scalar
        if source.is_fp32() and target.is_floating() and target.primitive_bitwidth < 32:
            self.journal.clue("narrowed", f"This line rounds float32 values to {target}.")
        return _pack(_unpack(src), target)

    def create_fp_to_fp(self, src: TensorHandle, dst_type: Any, rounding: Any) -> TensorHandle:
        if rounding == ir.ROUNDING_MODE.RTZ:
            return super().create_fp_to_fp(src, dst_type, rounding)
        return self.cast_impl(src, dst_type)

    def create_broadcast(self, arg: TensorHandle, shape: Any) -> TensorHandle:
        return self._measured(super().create_broadcast(arg, shape))

    def create_splat(self, ret_ty: Any, arg: TensorHandle) -> TensorHandle:
        return self._measured(super().create_splat(ret_ty, arg))

    def create_dot(self, a: Any, b: Any, d: Any, precision: Any, imprecise: Any) -> TensorHandle:
        # The interpreter multiplies in full float32 whatever the precision asked for.
        if (
            a.dtype.scalar.is_fp32()
            and precision == ir.INPUT_PRECISION.TF32
            and not self.policy.tf32
        ):
            message = "This tl.dot rounds its float32 operands to TF32, which keeps 10 bits."
            self.journal.fail(self.journal.finding("tf32", message))
        if d.dtype.scalar.is_fp16():
            self.journal.clue("narrow_sum", "This tl.dot accumulates in float16.")
        self._operation = None
        self.dot_flops += 2 * d.data.size * a.data.shape[-1]
        wide = np.float32 if d.dtype.scalar.is_fp16() else d.data.dtype
        product = np.matmul(_unpack(a).astype(wide), _unpack(b).astype(wide))
        return self._measured(_pack(product + d.data, d.dtype.scalar))

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, args: Any, result: Any, pure: bool
    ) -> TensorHandle:
        name = re.sub(r"^__nv_(fast_)?|_rn$", "", symbol)
        spellings = (name, name[:-1], name[1:], name[1:-1])  # expf, isnand, fadd_rn, fabsf
        function = next((_LIBDEVICE[s] for s in spellings if s in _LIBDEVICE), None)
        if function is None:
            return self._unsupported(f"libdevice's {name}", args[0].data.shape, result)
        values = function(*(torch.from_numpy(_unpack(arg).astype(np.float64)) for arg in args))
        self._operation = np.exp if name.startswith("exp") else None
        return _pack(values.numpy(), result.scalar)

    def create_inline_asm(self, asm: str, rules: str, args: Any, types: Any, *rest: Any) -> Any:
        shape = args[0].data.shape if args else (1,)
        results = [self._unsupported("inline assembly", shape, kind) for kind in types]
        return type("Results", (), {"get_result": staticmethod(results.__getitem__)})

    def create_assert(self, condition: Any, message: str) -> None:
        """A GPU skips `tl.device_assert` unless TRITON_DEBUG is set."""

    def create_assume(self, condition: TensorHandle) -> None:
        if not condition and not self.probing:
            self.journal.clue("assumption", "The condition of this tl.assume is false.")

    def create_print(self, prefix: str, hex: bool, values: Any, signed: Any) -> None:
        self.show(self.grid_idx, prefix, *map(printing.text, values))

    def show(self, *values: Any, **options: Any) -> None:
        """Formatting a tile takes far longer than computing it, so only a debugger gets all."""
        self._prints += 1
        if self.policy.debug or self._prints <= _SHOWN_PRINTS:
            print(*values, **options)

    def _measured(self, tile: TensorHandle) -> TensorHandle:
        self.largest_tile = max(self.largest_tile, tile.data.size)
        return tile

    def _unsupported(self, what: str, shape: tuple[int, ...], kind: Any) -> TensorHandle:
        if not self.probing:
            raise Unsupported(what)
        return _pack(np.zeros(shape), kind.scalar)

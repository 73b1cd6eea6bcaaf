"""The interpreter's arithmetic, corrected where it differs from a GPU's."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import TensorHandle

from autograder.emulator import casts, floats, libdevice, printing, products
from autograder.emulator.accesses import Accesses
from autograder.emulator.casts import Unsupported, numpy_dtype, pack, unpack
from autograder.emulator.journal import Journal
from autograder.emulator.policy import Policy

_SHOWN_PRINTS = 20
_EXPONENTIALS = (floats.exp, floats.exp2)


def _binary(op: Any) -> Callable[..., TensorHandle]:
    return lambda self, lhs, rhs: self.binary_op(lhs, rhs, op)


def _unary(op: Any) -> Callable[..., TensorHandle]:
    return lambda self, arg: self.unary_op(arg, op)


def _flushing(op: Any) -> Callable[..., TensorHandle]:
    return _unary(lambda x: op(floats.flush(x)))


def _as(kind: str, op: Any) -> Callable[..., np.ndarray]:
    """The instruction, and not the operands' type, says whether they are signed."""
    return lambda *operands: op(*(x.view(f"{kind}{x.itemsize}") for x in operands))


class Arithmetic(Accesses):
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
        TensorHandle.__post_init__ = lambda handle: None  # a slow check of what `pack` ensures
        precisions = (*self.options.allowed_dot_input_precisions, "bf16x3", "bf16x6")
        self.options: Any = dataclasses.replace(
            self.options, sanitize_overflow=False, allowed_dot_input_precisions=precisions
        )

    def binary_op(self, lhs: TensorHandle, rhs: TensorHandle, op: Any) -> TensorHandle:
        self._operation = op
        if lhs.data.dtype.kind == "b" and op in (np.add, np.subtract):
            op = np.bitwise_xor  # one bit wraps around
        data = op(unpack(lhs), unpack(rhs))
        # The interpreter labels a comparison with its operands' type, which breaks `&` on it.
        return pack(data, tl.int1 if data.dtype.kind == "b" else lhs.dtype.scalar)

    def unary_op(self, arg: TensorHandle, op: Any) -> TensorHandle:
        self._operation = op
        return pack(op(unpack(arg)), arg.dtype.scalar)

    def on_float_error(self, error: str, flag: int) -> None:
        if error == "overflow" and self._operation in _EXPONENTIALS:
            self.journal.clue("overflow", "This exponential overflows to infinity.")
        elif error == "invalid value" and self._operation is np.multiply:
            self.journal.clue("mask_by_product", "This product has infinity times zero in it.")

    create_maxnumf = _binary(floats.maximum)
    create_minnumf = _binary(floats.minimum)
    create_maximumf = _binary(functools.partial(floats.maximum, choose=np.maximum))
    create_minimumf = _binary(functools.partial(floats.minimum, choose=np.minimum))
    create_frem = _binary(floats.remainder)
    create_idiv = _binary(lambda x, y: (x - np.fmod(x, y)) // y)  # toward zero
    create_ashr = _binary(_as("i", np.right_shift))
    create_lshr = _binary(_as("u", np.right_shift))
    create_umulhi = _binary(_as("u", libdevice.high_product))
    create_exp = _unary(floats.exp)
    create_exp2 = _unary(floats.exp2)
    create_erf = _unary(lambda x: libdevice.call("__nv_erf", [x], x.dtype))
    create_floor = _flushing(np.floor)
    create_ceil = _flushing(np.ceil)
    create_sin = _flushing(np.sin)
    create_sqrt = _flushing(np.sqrt)
    create_rsqrt = _flushing(lambda x: 1 / np.sqrt(x))

    def create_clampf(self, x: Any, low: Any, high: Any, nans: Any) -> TensorHandle:
        if nans == ir.PROPAGATE_NAN.ALL:
            return self.create_minimumf(self.create_maximumf(x, low), high)
        if casts.arch() >= 90 and (np.isnan(unpack(x)) & (unpack(low) == -unpack(high))).any():
            # The upper bound if the compiler saw that the two are opposite, else the lower.
            self._unsupported("clamping NaN between opposite bounds", x.data.shape, x.dtype)
        return self.create_minnumf(self.create_maxnumf(x, low), high)

    def create_select(self, condition: Any, yes: TensorHandle, no: TensorHandle) -> TensorHandle:
        # `tl.atomic_min` mixes signed with unsigned, and NumPy would make floats of them.
        other = no.data.view(f"{yes.data.dtype.kind}{no.data.itemsize}")
        return TensorHandle(np.where(condition.data, yes.data, other), yes.dtype.scalar)

    def create_fma(self, x: TensorHandle, y: TensorHandle, z: TensorHandle) -> TensorHandle:
        self._operation = None
        return pack(floats.fma(unpack(x), unpack(y), unpack(z)), z.dtype.scalar)

    def get_all_ones_value(self, dtype: Any) -> TensorHandle:
        return TensorHandle(~np.zeros(1, numpy_dtype(dtype)), dtype.scalar)

    def get_fp16(self, value: float) -> TensorHandle:
        return pack(np.array([value], np.float32), tl.float16)  # the compiler rounds twice

    def get_bf16(self, value: float) -> TensorHandle:
        """The compiler passes it through text, with six decimals: 1e-7 is zero."""
        return pack(np.array([float(f"{np.float32(value):f}")]), tl.bfloat16)

    def cast_impl(self, src: TensorHandle, dst_type: Any, rounding: Any = None) -> TensorHandle:
        source, target = src.dtype.scalar, dst_type.scalar
        if source.is_fp32() and target.is_floating() and target.primitive_bitwidth < 32:
            self.journal.clue("narrowed", f"This line rounds float32 values to {target}.")
        self._operation = None
        return casts.convert(src, target, rounding == ir.ROUNDING_MODE.RTZ)

    create_fp_to_fp = cast_impl

    def create_broadcast(self, arg: TensorHandle, shape: Any) -> TensorHandle:
        return self._measured(super().create_broadcast(arg, shape))

    def create_splat(self, ret_ty: Any, arg: TensorHandle) -> TensorHandle:
        if arg.data.size > 1:  # a combining function's scalar, which holds all lanes at once
            if ret_ty.numel > 1:
                raise Unsupported("a tile inside a combining function")
            return arg
        data = np.empty(ret_ty.shape.values, arg.data.dtype)
        data[...] = arg.data
        return self._measured(TensorHandle(data, arg.dtype.scalar))

    def create_unsplat(self, arg: TensorHandle) -> TensorHandle:
        return TensorHandle(arg.data.reshape(1), arg.dtype.scalar) if arg.data.size == 1 else arg

    def create_histogram(self, tile: TensorHandle, bins: int, mask: Any) -> TensorHandle:
        values = (tile.data if mask is None else tile.data[mask.data]).astype(np.int64)
        if casts.TRITON < (3, 8):  # only the low bits are looked at, and at least five
            values %= max(bins, 32)
        return pack(np.bincount(values[(values >= 0) & (values < bins)], minlength=bins), tl.int32)

    def create_dot(self, a: Any, b: Any, d: Any, precision: Any, imprecise: Any) -> TensorHandle:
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
        return self._measured(products.dot(a, b, d, precision))

    def create_dot_scaled(self, *operands: Any) -> TensorHandle:
        a, a_scale, a_format, b, b_scale, b_format, _, a_packed, b_packed, total = operands
        a = pack(products.scaled(a, a_scale, a_format, -1, a_packed), tl.float32)
        b = pack(products.scaled(b, b_scale, b_format, -2, b_packed), tl.float32)
        return self.create_dot(a, b, total, ir.INPUT_PRECISION.IEEE, 0)

    def create_extern_elementwise(
        self, library: str, path: str, symbol: str, args: Any, result: Any, pure: bool
    ) -> TensorHandle:
        self._operation = floats.exp if "_exp" in symbol else None
        try:
            values = libdevice.call(symbol, [arg.data for arg in args], numpy_dtype(result))
        except Unsupported as error:
            return self._unsupported(str(error), args[0].data.shape, result)
        return TensorHandle(values, result.scalar)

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
        return pack(np.zeros(shape), kind.scalar)

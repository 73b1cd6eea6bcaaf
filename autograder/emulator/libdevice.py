"""CUDA's library of mathematical functions. A float32 one is worked out in float64, and rounded."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from autograder.emulator import casts, floats

Function = Callable[..., np.ndarray]


def _from_torch(name: str) -> Function:
    function = getattr(torch.special, name)
    return lambda x: function(torch.from_numpy(x)).numpy()


def _from_libm(name: str, arguments: int = 1) -> Function:
    return lambda *values: floats.from_libm(name, arguments)(*values)


def _sinpi(x: np.ndarray) -> np.ndarray:
    turns = np.rint(x)
    sine = np.sin(np.pi * (x - turns)) * (1 - 2 * (turns % 2))
    return np.where(x - turns == 0, np.copysign(0, x), sine)


def _normcdf(x: np.ndarray) -> np.ndarray:
    """The tail is steep, so what rounding takes from the argument is put back."""
    exact = -x / np.sqrt(np.longdouble(2))
    near = exact.astype(np.float64)
    slope = np.exp(-(near**2)) / np.sqrt(np.pi)
    return _from_torch("erfc")(near) / 2 - np.where(slope > 0, slope * (exact - near), 0)


def _ilogb(x: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(x), -np.inf, _from_libm("logb")(x))  # the infinities saturate


def _nextafter(x: np.ndarray, toward: np.ndarray) -> np.ndarray:
    """From zero, float32 steps over the subnormal numbers."""
    step = np.nextafter(x, toward)
    skips = (x == 0) & _subnormal(step) & (x.dtype == np.float32)
    return np.where(skips, np.copysign(floats.SMALLEST_NORMAL, step), step)


def _bit_matrix(x: np.ndarray) -> np.ndarray:
    """With a last axis of bits, the lowest first."""
    return np.unpackbits(x[..., None].copy().view(np.uint8), -1, bitorder="little")


def _leading_zeros(bits: np.ndarray) -> np.ndarray:
    return (bits.cumsum(-1) == 0).sum(-1)


def _reverse_bits(x: np.ndarray) -> np.ndarray:
    return np.packbits(_bit_matrix(x)[..., ::-1], -1, bitorder="little").view(x.dtype)[..., 0]


def high_product(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The upper half of the whole product."""
    wide = f"{x.dtype.kind}8" if x.itemsize < 8 else object
    return (x.astype(wide) * y.astype(wide) >> 8 * x.itemsize).astype(x.dtype)


_AS_IN_NUMPY = """
    acos acosh add asin asinh atan atan2 atanh cbrt ceil copysign cos cosh exp exp2 expm1 floor fmod
    hypot isinf isnan log log10 log1p log2 pow rint signbit sin sinh sqrt tan tanh trunc
""".split()  # noqa: SIM905
_normal_quantile = _from_torch("ndtri")
_IN_FLOAT64: dict[str, Function] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY},
    **{name: _from_torch(name) for name in ["erf", "erfc", "erfcx", "erfinv"]},
    **{name: _from_libm(name) for name in ["exp10", "lgamma", "logb", "tgamma"]},
    **{name: _from_libm(name, 2) for name in ["fdim", "remainder"]},
    **dict.fromkeys(["div", "divide"], np.divide),
    **dict.fromkeys(["nearbyint", "llrint"], np.rint),
    **dict.fromkeys(["round", "llround"], _from_libm("round")),
    **dict.fromkeys(["finite", "isfinite"], np.isfinite),
    **dict.fromkeys(["ldexp", "scalbn"], lambda x, n: np.ldexp(x, n.astype(np.int32))),
    "sub": np.subtract,
    "mul": np.multiply,
    "powi": np.pow,
    "rcp": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "saturate": lambda x: np.where(x > 0, np.minimum(x, 1), 0),
    "sinpi": _sinpi,
    "cospi": lambda x: _sinpi(0.5 - np.abs(x) % 2) + 0,
    "normcdf": _normcdf,
    "normcdfinv": _normal_quantile,
    "erfcinv": lambda x: _normal_quantile(x / 2) * -np.sqrt(0.5) + 0,
    "cyl_bessel_i0": lambda x: np.where(np.isinf(x), np.abs(x), _from_torch("i0")(x)),
    "cyl_bessel_i1": lambda x: np.where(np.isinf(x) | (x == 0), x, _from_torch("i1")(x)),
    "ilogb": _ilogb,
    **{
        f"{source}2{target}{mode}": rounding
        for source in ["float", "double"]
        for target in ["int", "ll"]
        for mode, rounding in {
            "": np.rint,
            "_rz": np.trunc,
            "_rd": np.floor,
            "_ru": np.ceil,
        }.items()
    },
}
_IN_OWN_TYPE: dict[str, Function] = {
    **dict.fromkeys(["abs", "llabs"], np.abs),
    **dict.fromkeys(["mulhi", "umulhi", "mul64hi", "umul64hi"], high_product),
    "fma": floats.fma,
    "nextafter": _nextafter,
    "popc": lambda x: _bit_matrix(x).sum(-1),
    "clz": lambda x: _leading_zeros(_bit_matrix(x)[..., ::-1]),
    "ffs": lambda x: np.where(x, _leading_zeros(_bit_matrix(x)) + 1, 0),
    "brev": _reverse_bits,
}
# Triton builds the library to flush subnormal float32 operands and results. These differ.
_KEEP_SUBNORMALS = set(
    "copysign erfinv fdim ldexp log log10 log2 nextafter scalbn signbit tgamma".split()  # noqa: SIM905
)
_LOSE_THEIR_SIGN = {"expm1", "log1p", "sinpi"}
_ERRATIC_ON_SUBNORMALS = re.compile(
    r"__nv_((r?cbrt|erfcinv|ldexp|logb|nextafter|normcdfinv|powi?|scalbn)f|erfcinv)"
)


def call(symbol: str, operands: list[np.ndarray], dtype: Any) -> np.ndarray:
    if "_as_" in symbol:
        return operands[0].view(dtype)
    name = _name_of(symbol)
    flush = np.asarray if name in _KEEP_SUBNORMALS else floats.flush
    if _ERRATIC_ON_SUBNORMALS.fullmatch(symbol) and any(_subnormal(x).any() for x in operands):
        raise casts.Unsupported(f"libdevice's {name} of a subnormal number")
    if name in _LOSE_THEIR_SIGN and dtype == np.float32:
        operands = [np.where(_subnormal(x), 0, x) for x in operands]
    if name in _IN_OWN_TYPE:
        values = _IN_OWN_TYPE[name](*map(flush, operands))
    else:
        values = _IN_FLOAT64[name](*(flush(operand).astype(np.float64) for operand in operands))
    if values.dtype.kind == "f" and dtype.kind != "f":
        return casts.to_integer(values, dtype)
    if symbol == "__nv_powf":  # it falls just short of the smallest normal number
        values = np.where(np.abs(values) == floats.SMALLEST_NORMAL, values * (1 - 2**-23), values)
        flush = floats.flush if casts.TRITON < (3, 9) else np.asarray
    return flush(values.astype(dtype))


@functools.cache
def _name_of(symbol: str) -> str:
    """`exp` for `__nv_fast_expf`."""
    name = re.sub(r"^__nv_(fast_)?|_rn$", "", symbol)
    # expf, isnand, fadd_rn, fabsf, popcll
    for spelling in (name, name[:-1], name[1:], name[1:-1], name.removesuffix("ll")):
        if spelling in _IN_FLOAT64 or spelling in _IN_OWN_TYPE:
            return spelling
    raise casts.Unsupported(f"libdevice's {name}")


def _subnormal(x: np.ndarray) -> np.ndarray:
    return (x != 0) & (np.abs(x) < np.finfo(x.dtype if x.dtype.kind == "f" else float).tiny)

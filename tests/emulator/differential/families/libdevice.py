"""CUDA's library of mathematical functions."""

import dataclasses
import itertools

import torch

from ..case import Case
from ..values import Values, edges, given, pairs, uniform, whole

LIBRARY = 8  # ulps: CUDA documents up to 6 for these, and the emulator's own add to that
BOTH = ["float32", "float64"]
EXACT = "abs ceil floor rint nearbyint round trunc isnan isinf signbit sqrt_rn rcp_rn logb ilogb"
EXACT_PAIRS = "copysign fdim fmod remainder nextafter add_rn sub_rn mul_rn div_rn"
DOMAINS = {
    (-1, 1): "acos asin atanh erfinv",
    (-5, 5): "asinh atan cbrt rcbrt cos cosh cospi erf erfc erfcx exp exp10 exp2 expm1 normcdf "
    "sin sinh sinpi tan tanh cyl_bessel_i0 cyl_bessel_i1",
    (0, 1): "normcdfinv erfcinv",
    (0, 50): "log log10 log1p log2 sqrt rsqrt",
    (3, 20): "acosh lgamma tgamma",
}
FAST = "fast_sinf fast_cosf fast_tanf fast_expf fast_exp10f fast_logf fast_log2f fast_log10f"
# These have no sensible answer for a subnormal operand, so they are tried without any too.
ERRATIC = ["cbrt", "erfcinv", "ldexp", "logb", "nextafter", "normcdfinv", "pow", "rcbrt"]
HALVES = [n / 2 for n in range(-8, 8)]


def cases():
    for generate in (_exact, _approximate, _integers):
        for case in generate():
            yield case
            normal = dataclasses.replace(case, inputs=tuple(map(_normal, case.inputs)))
            if normal != case and any(f"libdevice.{name}(" in case.body for name in ERRATIC):
                yield normal


def _normal(values):
    tensor = values.tensor
    if not tensor.is_floating_point():
        return values
    subnormal = (tensor != 0) & (tensor.abs() < torch.finfo(tensor.dtype).tiny)
    if not subnormal.any():
        return values
    return Values(f"{values.label}:normal", torch.where(subnormal, 0.75, tensor))


def _exact():
    for dtype in BOTH:
        for name in EXACT.split():
            yield Case(f"libdevice.{name}(x)", (edges(dtype),))
        for name in EXACT_PAIRS.split():
            yield Case(f"libdevice.{name}(x, y)", pairs(dtype))
        for name in ["rint", "round", "llrint", "llround"]:
            yield Case(f"libdevice.{name}(x)", (given("halves", dtype, HALVES),))
        yield Case("libdevice.fma(x, y, z)", tuple(edges(dtype, seed) for seed in "xyz"))
        powers = whole("int32", -20, 20, seed="y")
        yield Case("libdevice.ldexp(x, y), libdevice.scalbn(x, y)", (edges(dtype), powers))
        powers = whole("int32", -160, -110, seed="y")
        yield Case("libdevice.ldexp(x, y)", (uniform(dtype, -9, 9), powers))
    single, double = (edges("float32"),), (edges("float64"),)
    yield Case("libdevice.finitef(x), libdevice.saturatef(x)", single)
    yield Case("libdevice.isfinited(x)", double)
    yield Case("libdevice.int_as_float(libdevice.float_as_int(x))", single)
    yield Case("libdevice.uint_as_float(libdevice.float_as_uint(x).to(tl.uint32))", single)
    yield Case("libdevice.longlong_as_double(libdevice.double_as_longlong(x))", double)
    for mode in ["rn", "rz", "rd", "ru"]:
        for source, dtype in [("float", "float32"), ("double", "float64")]:
            calls = [f"libdevice.{source}2{to}_{mode}(x)" for to in ["int", "ll"]]
            yield Case(", ".join(calls), (given("halves", dtype, HALVES),))
    yield Case("libdevice.add_rz(x, y)", (*single, edges("float32", "y")))


def _approximate():
    for dtype, ((low, high), names) in itertools.product(BOTH, DOMAINS.items()):
        for name in names.split():
            inputs = edges(dtype).shaped(16), uniform(dtype, low, high, 16)
            yield Case(f"libdevice.{name}(x), libdevice.{name}(y)", inputs, ulps=LIBRARY)
    for dtype in BOTH:
        for name in ["pow", "atan2"]:
            yield Case(f"libdevice.{name}(x, y)", pairs(dtype), ulps=LIBRARY)
        # Halved, since an error of one ulp in the largest number is an overflow.
        yield Case("libdevice.hypot(x * 0.5, y * 0.5)", pairs(dtype), ulps=LIBRARY)
        sides = uniform(dtype, -9, 9), uniform(dtype, -9, 9, seed="y")
        yield Case("libdevice.rhypot(x, y), libdevice.pow(tl.abs(x), y)", sides, ulps=LIBRARY)
        inputs = uniform(dtype, -3, 3), whole("int32", -5, 5, seed="y")
        yield Case("libdevice.pow(x, y), libdevice.pow(x, 2)", inputs, ulps=LIBRARY)
    near_one = uniform("float32", 0.5, 1.2), uniform("float32", 0.5, 1.2, seed="y")
    for name in FAST.split():  # their error is absolute
        yield Case(f"libdevice.{name}(x)", near_one[:1], ulps=LIBRARY, scale=1)
    for name in ["fast_dividef", "fast_powf"]:
        yield Case(f"libdevice.{name}(x, y)", near_one, ulps=LIBRARY)
    for body in [
        "libdevice.tanh(a), libdevice.pow(2.0, x), libdevice.pow(x[:, None], y[None, :] * 0 + 1)",
        "tl.extra.cuda.libdevice.tanh(x), tl.extra.libdevice.exp(x)",
    ]:
        yield Case(body, (near_one[0].shaped(4), near_one[1].shaped(2)), (0.3,), ulps=LIBRARY)


def _integers():
    for dtype in ["int32", "int64"]:
        for name in ["abs", "clz", "popc", "ffs", "brev"]:
            yield Case(f"libdevice.{name}(x)", (edges(dtype),))
    for dtype in ["int32", "uint32", "int64", "uint64"]:
        yield Case("libdevice.mulhi(x, y)", (edges(dtype), edges(dtype, "y")))

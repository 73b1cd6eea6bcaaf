"""The usual mistakes in quantisers."""

import test_quantisation as right
import torch
from guides import ANY_SHAPE, guide
from test_quantisation import unpack

CUT_OFF = "The fractions are cut off, where they should be rounded to the nearest step."
TIES_UP = "A tie rounds up, and should round to the even side."
NIBBLES = "The two codes of each byte have changed places: the even one belongs in the low bits."
HALVES = "Byte k holds codes k and k + 32, and should hold codes 2k and 2k + 1."
NO_SCALE = "The result is never multiplied by its scale."


def largest(x):
    return x.abs().amax(1)


def unit(x):
    return (x / largest(x)[:, None]).nan_to_num()


def int4_codes(x, rounding=torch.round):
    return rounding(8 * unit(x)).clamp(max=7) + 8


def nf4_codes(x, levels):
    return (unit(x)[:, :, None] - levels).abs().argmin(2)


def pack(codes):
    return (codes[:, ::2].long() | codes[:, 1::2].long() << 4).byte()


def swapped(packed):
    return packed >> 4 | packed << 4


def pack_halves(codes):
    return (codes[:, :32] + 16 * codes[:, 32:]).byte()


def unpack_halves(packed):
    return torch.cat([packed % 16, packed // 16], 1).long()


def half_up(x):
    return (x + 0.5).floor()


def clear_of_ties(steps, scales):
    """Or exactly on one, with a scale that is a power of two, so that no rounding decides."""
    distance = (steps % 1 - 0.5).abs()
    return ((distance > 1e-3) | (distance == 0) & (scales.frexp().mantissa == 0.5)).all()


def is_nf4(levels):
    return torch.equal(levels.float(), right.nf4_levels())


AFFINE_QUANTISE = {
    TIES_UP: lambda x, scale, zero: (half_up(x / scale) + zero).clamp(0, 255),
    CUT_OFF: lambda x, scale, zero: (x / scale + zero).clamp(0, 255).trunc(),
    "The zero point is added before the rounding, which changes the even side of a tie.": (
        lambda x, scale, zero: (x / scale + zero).round().clamp(0, 255)
    ),
    "Codes outside 0 to 255 wrap around, where they should be clamped.": (
        lambda x, scale, zero: ((x / scale).round() + zero) % 256
    ),
    "The zero point is never added.": lambda x, scale, zero: (x / scale).round().clamp(0, 255),
    "x is multiplied by the scale, and should be divided by it.": (
        lambda x, scale, zero: ((x * scale).round() + zero).clamp(0, 255)
    ),
}

AFFINE_DEQUANTISE = {
    "Codes below the zero point wrap around, as when the subtraction is done in uint8.": (
        lambda q, scale, zero: (q.double() - zero) % 256 * scale
    ),
    "The zero point is never subtracted.": lambda q, scale, zero: q.double() * scale,
    "The zero point is added, not subtracted.": lambda q, scale, zero: (q.double() + zero) * scale,
    "The zero point is subtracted after the scaling, and should be before it.": (
        lambda q, scale, zero: q.double() * scale - zero
    ),
    "The codes are divided by the scale, and should be multiplied by it.": (
        lambda q, scale, zero: (q.double() - zero) / scale
    ),
}

INT4_QUANTISE = {
    NIBBLES: lambda x: (swapped(pack(int4_codes(x))), largest(x) / 8),
    HALVES: lambda x: (pack_halves(int4_codes(x)), largest(x) / 8),
    TIES_UP: lambda x: (pack(int4_codes(x, half_up)), largest(x) / 8),
    CUT_OFF: lambda x: (pack(int4_codes(x, torch.trunc)), largest(x) / 8),
    "A step of 8 is not clamped to 7, so its code of 16 does not fit in four bits.": (
        lambda x: (pack((8 * unit(x)).round() + 8), largest(x) / 8)
    ),
    "A scale is its row's largest magnitude over 7, and should be over 8.": (
        lambda x: (pack((7 * unit(x)).round() + 8), largest(x) / 7)
    ),
}

INT4_DEQUANTISE = {
    NIBBLES: lambda packed, scales: (unpack(swapped(packed)) - 8) * scales[:, None],
    HALVES: lambda packed, scales: (unpack_halves(packed) - 8) * scales[:, None],
    "8 is never subtracted from the codes.": lambda packed, s: unpack(packed) * s[:, None],
    "Codes below 8 wrap around, as when the subtraction is done in uint8.": (
        lambda packed, scales: (unpack(packed) - 8) % 256 * scales[:, None]
    ),
    NO_SCALE: lambda packed, scales: unpack(packed) - 8,
}

NF4_QUANTISE = {
    NIBBLES: lambda x, levels: (swapped(pack(nf4_codes(x, levels))), largest(x)),
    HALVES: lambda x, levels: (pack_halves(nf4_codes(x, levels)), largest(x)),
    "Of two levels that are equally near the higher wins, and the lower should.": (
        lambda x, levels: (pack(15 - nf4_codes(x, levels.flip(0))), largest(x))
    ),
    "Each value gets the level at or below it, where the nearest is asked for.": (
        lambda x, levels: (pack(torch.bucketize(unit(x), levels, right=True) - 1), largest(x))
    ),
    "The values are compared with the levels before they are divided by their scale.": (
        lambda x, levels: (pack((x[:, :, None] - levels).abs().argmin(2)), largest(x))
    ),
}

NF4_DEQUANTISE = {
    NIBBLES: lambda packed, scales, levels: levels[unpack(swapped(packed))] * scales[:, None],
    HALVES: lambda packed, scales, levels: levels[unpack_halves(packed)] * scales[:, None],
    NO_SCALE: lambda packed, scales, levels: levels[unpack(packed)],
    "The codes themselves are scaled: they are never looked up in levels.": (
        lambda packed, scales, levels: unpack(packed) * scales[:, None]
    ),
}

GUIDES = {
    "affine_quantise": guide(
        right.affine_quantise,
        ANY_SHAPE,
        AFFINE_QUANTISE,
        lambda x, scale, zero: clear_of_ties(x / scale, torch.tensor(scale)),
    ),
    "affine_dequantise": guide(right.affine_dequantise, ANY_SHAPE, AFFINE_DEQUANTISE),
    "int4_quantise": guide(
        right.int4_quantise,
        "n _",
        INT4_QUANTISE,
        lambda x: clear_of_ties(8 * unit(x), largest(x)[:, None]),
    ),
    "int4_dequantise": guide(
        right.int4_dequantise, "n _, n", INT4_DEQUANTISE, lambda packed, scales: scales.min() >= 0
    ),
    # Simpler values would change the levels too, so these two keep the tests' own.
    "nf4_quantise": guide(right.nf4_quantise, "n _", NF4_QUANTISE, lambda *args: is_nf4(args[-1])),
    "nf4_dequantise": guide(
        right.nf4_dequantise, "n _, n", NF4_DEQUANTISE, lambda *args: is_nf4(args[-1])
    ),
}

"""Try other tile sizes, warps and stages on a kernel, by overriding its launch's arguments.

Nothing is assumed of the names. A `tl.constexpr` power of two is a tile size if the result stays
right when it is halved, with the grid as it is or with one of its axes doubled. That also shows
how to fit a fixed grid to any other value. Every setting's result is checked before it is timed.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from autograder.bench import Size
from autograder.bench.agreement import arguments, poisoned
from autograder.bench.launches import intercepting, tensors_of
from autograder.bench.measure import Bench, Function
from autograder.bench.results import Reason, Setting, Sweep, Untimed, setting_text, size_text

OPTIONS = {"num_warps": (2, 4, 8, 16), "num_stages": (1, 2, 3, 4)}
FACTORS = (0.25, 0.5, 1, 2, 4)
SETTING_SECONDS = 30.0
_DEFAULTS = {"num_warps": 4, "num_stages": 3}
_MOST_TILE_SIZES = 3
_MOST_PER_THREAD = 256  # a thread has no more registers, and compiling past that takes minutes


@dataclass(frozen=True)
class TunableLaunch:
    kernel: str
    values: dict[str, int]  # the constexpr powers of two, then the options
    grid: tuple[int, ...]  # empty if it is a function of the arguments
    lengths: frozenset[int]  # whatever a tile size might divide
    bytes: int


def sweeps(bench: Bench, function: Function) -> list[Sweep] | Untimed:
    """At the first, the middle and the last of the benchmark's sizes, where it runs."""
    sizes = bench.benchmark.sizes
    found = [
        bench.step(f"sweep at {size_text(size)}", partial(_sweep, bench, function, size))
        for size in dict.fromkeys([sizes[0], sizes[len(sizes) // 2], sizes[-1]])
    ]
    done = [sweep for sweep in found if isinstance(sweep, Sweep)]
    return done or next(failed for failed in found if isinstance(failed, Untimed))


def _sweep(bench: Bench, function: Function, size: Size) -> Sweep | Untimed:
    if fault := bench.fault(size, poisoned(function)):  # any autotuning is over after this
        return fault
    launch = _main_launch(partial(function, *arguments(bench.benchmark, size)))
    if launch is None:
        return Untimed(Reason.NO_LAUNCH, "The function launches no Triton kernel.")
    axes = _tile_sizes(bench, function, size, launch)
    own = {name: launch.values[name] for name in (*axes, *OPTIONS)}
    maps = _maps(list(axes))
    settings = dict.fromkeys(
        tuple({**own, **dict(zip(pair, values, strict=True))}.items())
        for pair in maps
        for values in itertools.product(*(_choices(name, own[name]) for name in pair))
    )

    def trial(setting: Setting) -> float | Untimed:
        values = dict(setting)
        tile = math.prod(values[name] for name in list(axes)[:2])
        if tile > _MOST_PER_THREAD * 32 * values["num_warps"] and values != own:
            return Untimed(Reason.RESOURCES, "The tile is too large for its warps' registers.")
        changed = _overridden(function, launch, values, axes)
        return bench.fault(size, poisoned(changed)) or bench.times(size, {"": changed})[""]

    times = {}
    for number, setting in enumerate(settings, 1):
        name = f"{size_text(size)}, setting {number} of {len(settings)}, {setting_text(setting)}"
        times[setting] = bench.step(name, partial(trial, setting), SETTING_SECONDS)
    kept = [name for name in launch.values if name not in own and len(axes) < _MOST_TILE_SIZES]
    return Sweep(size, launch.kernel, tuple(own.items()), maps, times, tuple(kept))


def _choices(name: str, own: int) -> list[int]:
    return sorted({own, *OPTIONS.get(name, (max(1, int(own * factor)) for factor in FACTORS))})


def _maps(tiles: list[str]) -> tuple[tuple[str, str], ...]:
    if not tiles:
        return (("num_warps", "num_stages"),)
    shape = ((tiles[0], tiles[1]),) if len(tiles) > 1 else ()
    return (*shape, (tiles[0], "num_warps"), (tiles[-1], "num_stages"))


def _tile_sizes(
    bench: Bench, function: Function, size: Size, launch: TunableLaunch
) -> dict[str, int | None]:
    """Each tile size's name, and the axis of the grid that must follow it."""
    axes: dict[str, int | None] = {}
    for name, value in launch.values.items():
        if name in OPTIONS or len(axes) == _MOST_TILE_SIZES:
            continue
        counts = {-(-length // value) for length in launch.lengths}
        # An axis that counts these tiles; failing that, one that counts them with others.
        likely = [axis for axis, programs in enumerate(launch.grid) if programs in counts]
        likely = likely or [0] * bool(launch.grid)
        # A size that is the least that compiles can only be tried upwards.
        for other in (value // 2, value * 2):
            faults = []
            for axis in (None, *likely) if other < value else (*likely, None):
                changed = poisoned(_overridden(function, launch, {name: other}, {name: axis}))
                label = f"{size_text(size)}, {name}={other} on axis {axis}"
                faults.append(bench.step(label, partial(bench.fault, size, changed)))
                if not faults[-1]:
                    axes[name] = axis
                    break
            if not all(fault and fault.reason == Reason.COMPILE for fault in faults):
                break
    return axes


def _overridden(
    function: Function,
    launch: TunableLaunch,
    values: Mapping[str, int],
    axes: Mapping[str, int | None],
) -> Function:
    def change(kernel: Any, named: dict[str, Any]) -> None:
        if kernel.__name__ != launch.kernel:
            return
        for name, axis in axes.items():
            if axis is not None and not callable(named["grid"]):
                grid = list(named["grid"])
                grid[axis] = -(-grid[axis] * launch.values[name] // values[name])
                named["grid"] = tuple(grid)
        named.update(values)

    def call(*args: Any) -> Any:
        with intercepting(change):
            return function(*args)

    return call


def _main_launch(call: Callable[[], Any]) -> TunableLaunch | None:
    """The launch with the most data in its arguments."""
    launches = []

    def note(kernel: Any, named: dict[str, Any]) -> None:
        plain = {name: getattr(value, "value", value) for name, value in named.items()}
        constants = {p.name: plain.get(p.name, p.default) for p in kernel.params if p.is_constexpr}
        values = {name: value for name, value in constants.items() if _is_power_of_two(value)}
        values |= {name: plain.get(name) or default for name, default in _DEFAULTS.items()}
        tensors = tensors_of(named)
        lengths = {value for value in plain.values() if type(value) is int}
        lengths.update(side for tensor in tensors for side in (*tensor.shape, tensor.numel()))
        grid = () if callable(named["grid"]) else tuple(named["grid"])
        size = sum(tensor.nbytes for tensor in tensors)
        launches.append(TunableLaunch(kernel.__name__, values, grid, frozenset(lengths), size))

    with intercepting(note):
        call()
    return max(launches, key=lambda launch: launch.bytes, default=None)


def _is_power_of_two(value: Any) -> bool:
    return type(value) is int and value > 1 and not value & (value - 1)

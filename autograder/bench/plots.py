"""Measurements as PNG figures, ready for a report."""

import io
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from autograder.bench import Benchmark, Size
from autograder.bench.results import Cost, Roofline, SizeResult, Sweep, Untimed, size_text
from autograder.bench.tables import contenders, number, unit

# Told apart with any colour vision, and by their markers in print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "osD^vP"
_SLOWEST_SHADE = 4.0


def times_plot(benchmark: Benchmark, rows: Sequence[SizeResult], card: Roofline) -> bytes:
    """Rates under the roof, speed against the baseline, and for matrix products the roofline."""
    rows = [row for row in rows if row.work.bytes]
    panels = 3 if benchmark.flops else 2
    figure = Figure(figsize=(4.8 * panels, 4.6), layout="constrained")
    rates, ratios, *rest = figure.subplots(1, panels)
    # Shapes have no order, so a line between two of them would mean nothing.
    joined = all(isinstance(row.size, int) for row in rows)

    def draw(
        axes: Axes, x: Sequence[float], y: Callable[[SizeResult, float], float], line: bool
    ) -> None:
        for index, name in enumerate(contenders(rows)):
            times = [row.times.get(name) for row in rows]
            pairs = zip(rows, times, strict=True)
            values = [y(row, time) if isinstance(time, float) else math.nan for row, time in pairs]
            if not all(map(math.isnan, values)):
                style = _MARKERS[index % len(_MARKERS)] + "-" * line
                colour, layer = _COLOURS[index % len(_COLOURS)], 2 if index else 3
                axes.plot(x, values, style, color=colour, label=name, zorder=layer, ms=7 - line * 2)

    def speed_up(row: SizeResult, time: float) -> float:
        baseline = row.times[benchmark.baseline_name]
        return baseline / time if isinstance(baseline, float) else math.nan

    places = range(len(rows))
    draw(rates, places, lambda row, time: row.work.rate(time), joined)
    roofs = [row.work.roof(card) for row in rows]
    rates.plot(places, roofs, "--" if joined else "_", color="0.35", ms=22, label="measured roof")
    rates.set(title="Rate (higher is better)", ylabel=unit(benchmark))
    draw(ratios, places, speed_up, joined)
    ratios.set(title=f"Speed-up over {benchmark.baseline_name}", ylabel="times as fast")
    for axes in (rates, ratios):
        labels = [_tick(row.size) for row in rows]
        axes.set_xticks(places, labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set(xlabel=benchmark.axis, ylim=(0, axes.get_ylim()[1] * 1.05))
    for axes in rest:
        intensities = [row.work.flops / row.work.bytes for row in rows]
        draw(axes, intensities, lambda row, time: row.work.rate(time), line=False)
        _roofline(axes, intensities, rows[0].work, card)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
    figure.legend(*rates.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return _png(figure, f"{benchmark.name} on {card.name}")


def _tick(size: Size) -> str:
    if isinstance(size, int) and size > 2**15 and size.bit_count() == 1:
        return f"$2^{{{size.bit_length() - 1}}}$"
    return size_text(size)


def _roofline(axes: Axes, intensities: Sequence[float], work: Cost, card: Roofline) -> None:
    peak = work.peak(card)
    ridge = peak * 1e3 / card.gbps
    x = [min(*intensities, ridge) / 2, ridge, max(*intensities, ridge) * 2]
    axes.loglog(x, [peak * x[0] / ridge, peak, peak], "--", color="0.35")
    precision = "TF32" if work.float32 else "float16"
    title = f"Roofline: {card.gbps:.0f} GB/s, {peak:.0f} {precision} TFLOP/s"
    axes.set(title=title, xlabel="operations per byte", ylabel="TFLOP/s")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def sweep_plot(benchmark: Benchmark, sweeps: Sequence[Sweep], card: Roofline) -> bytes:
    """A row of heat maps for each size."""
    columns = max(len(sweep.maps) for sweep in sweeps)
    figure = Figure(figsize=(1.6 + 4.1 * columns, 0.9 + 3.1 * len(sweeps)), layout="constrained")
    for sweep, line in zip(
        sweeps, figure.subplots(len(sweeps), columns, squeeze=False), strict=True
    ):
        for axes, pair in zip(line, sweep.maps, strict=False):
            _heat_map(axes, sweep, *pair)
        for axes in line[len(sweep.maps) :]:
            axes.set_axis_off()
    ticks = [1, 4 / 3, 2, _SLOWEST_SHADE]
    bar = figure.colorbar(figure.axes[0].images[0], ax=figure.axes, extend="max", aspect=40)
    bar.set_ticks(ticks, labels=[f"{1 / tick:g}×" for tick in ticks])
    bar.minorticks_off()
    bar.set_label("speed, against the best at that size")
    title = f"{benchmark.name} on {card.name}\nµs for each setting of {sweeps[0].kernel}"
    return _png(figure, f"{title}; yours is framed")


def _heat_map(axes: Axes, sweep: Sweep, down: str, across: str) -> None:
    own = dict(sweep.own)
    fixed = [(name, value) for name, value in sweep.own if name not in (down, across)]
    cells = {
        (dict(setting)[down], dict(setting)[across]): time
        for setting, time in sweep.times.items()
        if set(fixed) <= set(setting)
    }
    ys, xs = (sorted({key[axis] for key in cells}) for axis in (0, 1))
    best = sweep.best[1] if sweep.best else 1.0
    shades = [[math.nan] * len(xs) for _ in ys]
    for (y, x), time in cells.items():
        row, column = ys.index(y), xs.index(x)
        if isinstance(time, Untimed):
            text, size, colour = "\n".join(time.reason.value.rsplit(" ", 1)), 7, "0.3"
        else:
            shades[row][column] = time / best
            text, size, colour = number(time), 9, "white" if time > 1.8 * best else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
    axes.imshow(shades, cmap="viridis_r", norm=LogNorm(1, _SLOWEST_SHADE), aspect="auto")
    corner = xs.index(own[across]) - 0.5, ys.index(own[down]) - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="#D55E00", lw=2.5, clip_on=False))
    axes.set_xticks(range(len(xs)), map(str, xs))
    axes.set_yticks(range(len(ys)), map(str, ys))
    axes.set(xlabel=across, ylabel=down, facecolor="0.92")
    held = ", ".join(f"{name}={value}" for name, value in fixed)
    axes.set_title(f"At {size_text(sweep.size)}\n{held}".strip(), fontsize=9)


def _png(figure: Figure, title: str) -> bytes:
    figure.suptitle(title)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return content.getvalue()

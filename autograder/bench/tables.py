"""Measurements as tables in the terminal, and as CSV."""

import csv
import io
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields

from rich import box
from rich.table import Table

from autograder.bench import Benchmark
from autograder.bench.results import (
    Resources,
    Roofline,
    SizeResult,
    Sweep,
    Untimed,
    setting_text,
    size_text,
)
from autograder.text import clip

CSV_VERSION = 1


def unit(benchmark: Benchmark) -> str:
    return "TFLOP/s" if benchmark.flops else "GB/s"


def contenders(rows: Sequence[SizeResult]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.times))


def number(value: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"


def card_line(card: Roofline) -> str:
    wide = "float32" if card.too_old else "TF32"
    caveat = (
        "Triton does not support this card, and uses none of its tensor cores. What compiles is "
        "timed, as advice: the course's card will give other times.\n"
    )
    return (
        f"{card.name}: copies at {card.gbps:.0f} GB/s; multiplies at {card.float16_tflops:.0f} "
        f"TFLOP/s in float16 and {card.tf32_tflops:.0f} in {wide}.\n"
        f"{caveat * card.too_old}"
        "A speed-up in brackets says how many times as fast your function is.\n"
    )


def times_table(benchmark: Benchmark, rows: Sequence[SizeResult], card: Roofline) -> Table:
    label, *others = contenders(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, title=benchmark.name, title_justify="left")
    table.show_footer = True
    table.add_column(benchmark.axis, "geometric mean", justify="right", no_wrap=True)
    for heading in (f"{label}\nµs", unit(benchmark), "of\nroof"):
        table.add_column(heading, justify="right", overflow="fold")
    for name in others:
        table.add_column(f"{name}\nµs", _mean_ratio(rows, name), justify="right", overflow="fold")
    for heading in ("programs\n× warps", "regs", "spills,\nbytes", "occu-\npancy"):
        table.add_column(heading, justify="right", style="dim")
    for row in rows:
        mine = row.mine
        if isinstance(mine, Untimed):
            cells = [mine.reason.value, "", ""]
        else:
            rate = row.work.rate(mine)
            cells = [number(mine), number(rate), f"{rate / row.work.roof(card):.0%}"]
        cells += [_peer_cell(row.times.get(name), mine) for name in others]
        for used in row.launches[:1]:
            cells += [f"{used.programs}×{used.warps}", str(used.registers)]
            cells += [str(used.spilled_bytes), f"{used.occupancy:.0%}"]
        table.add_row(size_text(row.size), *cells)
    return table


def _mean_ratio(rows: Sequence[SizeResult], name: str) -> str:
    pairs = [(row.times.get(name), row.mine) for row in rows]
    ratios = [a / b for a, b in pairs if isinstance(a, float) and isinstance(b, float)]
    return f"({statistics.geometric_mean(ratios):.2f}×)" if ratios else ""


def _peer_cell(time: float | Untimed | None, mine: float | Untimed) -> str:
    if not isinstance(time, float):
        return time.reason.value if time else ""
    return number(time) + (f" ({time / mine:.2f}×)" if isinstance(mine, float) else "")


def explanations(rows: Sequence[SizeResult]) -> list[str]:
    """The first failure of each contender that has more to say than its cell."""
    found: dict[str, str] = {}
    for row in rows:
        for name, time in row.times.items():
            if isinstance(time, Untimed) and time.detail:
                found.setdefault(name, f"{name} at {size_text(row.size)}: {clip(time.detail, 400)}")
    return list(found.values())


def sweep_lines(sweeps: Sequence[Sweep]) -> Iterator[str]:
    for sweep in sweeps:
        own, untimed = (
            sweep.times[sweep.own],
            [isinstance(t, Untimed) for t in sweep.times.values()],
        )
        yield (
            f"{sweep.kernel} at {size_text(sweep.size)}: {len(untimed)} settings, "
            f"{sum(untimed)} with no time"
        )
        if isinstance(own, float) and sweep.best:
            yield f"  yours {number(own):>7} µs  {setting_text(sweep.own)}"
            yield f"  best  {number(sweep.best[1]):>7} µs  {setting_text(sweep.best[0])}"
        if sweep.kept:
            yield f"  Not varied, as the result goes wrong: {', '.join(sweep.kept)}"


def times_csv(benchmark: Benchmark, rows: Sequence[SizeResult], card: Roofline) -> str:
    def lines() -> Iterator[list[object]]:
        for row in rows:
            for name, time in row.times.items():
                cells: list[object] = [
                    "",
                    "",
                    "",
                    "",
                    time.reason.value if isinstance(time, Untimed) else "",
                ]
                if isinstance(time, float):
                    figures = time, row.work.rate(time), row.work.roof(card)
                    cells[:4] = *(f"{figure:.6g}" for figure in figures), unit(benchmark)
                yield [size_text(row.size), name, *cells]

    return _csv(
        ["size", "contender", "microseconds", "rate", "roof", "unit", "note"], lines(), card
    )


def launches_csv(rows: Sequence[SizeResult], card: Roofline) -> str:
    lines = ([size_text(row.size), *astuple(used)] for row in rows for used in row.launches)
    return _csv(["size", *(field.name for field in fields(Resources))], lines, card)


def sweep_csv(sweeps: Sequence[Sweep], card: Roofline) -> str:
    names = list(dict.fromkeys(name for sweep in sweeps for name, _ in sweep.own))
    lines = (
        [
            size_text(sweep.size),
            sweep.kernel,
            *(dict(setting).get(name, "") for name in names),
            *(("", time.reason.value) if isinstance(time, Untimed) else (f"{time:.6g}", "")),
        ]
        for sweep in sweeps
        for setting, time in sweep.times.items()
    )
    return _csv(["size", "kernel", *names, "microseconds", "note"], lines, card)


def _csv(header: list[str], lines: Iterable[Sequence[object]], card: Roofline) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*header, "card", "version"])
    for size, *cells in lines:  # an ASCII x, which a spreadsheet reads in any encoding
        writer.writerow([str(size).replace("×", "x"), *cells, card.name, CSV_VERSION])
    return text.getvalue()

"""Drawings of tensors cut into tiles, coloured by the program that handles each."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

COLOURS = ("#9CCFF0", "#F7CC7A", "#8FD9BF", "#E8B5D1", "#F3EC8E", "#F2A97F")
SHARED, OTHERS, LATER, SKIPPED, INK = -1, -2, -3, -4, "#222222"
_FILLS = {SHARED: "#DDDDDD", OTHERS: "#DDDDDD", LATER: "#DDDDDD", SKIPPED: "white"}
_LABELS = {
    SHARED: "shared by programs",
    OTHERS: "read by other programs",
    LATER: "later programs",
    SKIPPED: "skipped",
}
_INCHES_PER_CELL = 0.27


@dataclass(frozen=True)
class Tensor:
    """Places are in cells, with y growing downwards. The functions take a tile's row and column."""

    label: str
    at: tuple[float, float]
    shape: tuple[int, int]
    tile: tuple[int, int]
    program: Callable[[int, int], int] = lambda row, col: 0
    text: Callable[[int, int], object] = lambda row, col: ""
    cell: Callable[[int, int], object] = lambda row, col: ""  # takes an element's row and column


@dataclass(frozen=True)
class Note:
    text: str
    at: tuple[float, float]


@dataclass(frozen=True)
class Arrow:
    start: tuple[float, float]
    end: tuple[float, float]


Item = Tensor | Note | Arrow


def draw(items: Sequence[Item], path: Path) -> None:
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    key: dict[tuple[int, str], Patch] = {}
    for item in items:
        if isinstance(item, Tensor):
            key |= _tensor(axes, item)
        elif isinstance(item, Note):
            axes.text(*item.at, item.text, ha="center", va="center", color=INK, fontsize=10)
            axes.update_datalim([item.at])
        else:
            style = {"arrowstyle": "-|>", "color": INK, "lw": 1.3}
            axes.annotate("", item.end, item.start, arrowprops=style)
            axes.update_datalim([item.start, item.end])
    box = axes.dataLim.padded(0.7)
    axes.set(xlim=(box.x0, box.x1), ylim=(box.y1, box.y0))
    axes.set_axis_off()
    figure.set_size_inches(box.width * _INCHES_PER_CELL, box.height * _INCHES_PER_CELL)
    axes.legend(
        [key[entry] for entry in sorted(key)],
        [label for _, label in sorted(key)],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=len(key) if len(key) <= 5 else 4,
        frameon=False,
        fontsize=9,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, bbox_inches="tight", pad_inches=0.15, metadata={"Software": None})


def _tensor(axes: Axes, tensor: Tensor) -> dict[tuple[int, str], Patch]:
    """Returns the entries that it needs in the legend, each with its rank there."""
    (x, y), (rows, cols), (height, width) = tensor.at, tensor.shape, tensor.tile
    key: dict[tuple[int, str], Patch] = {}
    for top, left in itertools.product(range(0, rows, height), range(0, cols, width)):
        place = top // height, left // width
        program = tensor.program(*place)
        fill = _FILLS.get(program) or COLOURS[program]
        label = _LABELS.get(program)
        rank = len(COLOURS) - program if label else program
        key[rank, label or f"program {program}"] = Patch(facecolor=fill, edgecolor=INK)
        for row, col in itertools.product(range(top, top + height), range(left, left + width)):
            cell = Rectangle((x + col, y + row), 1, 1, facecolor=fill, edgecolor="white", lw=0.6)
            if row >= rows or col >= cols:
                cell.set(facecolor="white", edgecolor="#BBBBBB", hatch="////")
                key[99, "masked off"] = Patch(facecolor="white", edgecolor="#999999", hatch="////")
            else:
                text = str(tensor.cell(row, col))
                axes.text(x + col + 0.5, y + row + 0.55, text, ha="center", va="center", fontsize=9)
            axes.add_patch(cell)
        axes.add_patch(Rectangle((x + left, y + top), width, height, fill=False, ec=INK, zorder=3))
        middle = x + (left + min(cols, left + width)) / 2, y + (top + min(rows, top + height)) / 2
        axes.text(*middle, str(tensor.text(*place)), ha="center", va="center", fontsize=9)
    axes.text(x, y - 0.3, tensor.label, color=INK, fontsize=10, fontweight="bold")
    axes.update_datalim([(x, y - 0.7)])
    return key

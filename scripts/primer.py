"""Run the primer's code on the emulator, and draw its pictures: python -m scripts.primer

The primer's ```python blocks run in order, as one program. A block after `<!-- show -->` makes one
launch, and is followed by its picture: the tensors, coloured by the programs that touched each
element, over the offsets that each program used in one access.
"""

import re
import runpy
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from autograder.emulator.cards import A100
from autograder.emulator.regions import Regions
from autograder.emulator.trace import TileAccess, Trace
from autograder.standalone.emulation import Emulation
from scripts.tiling import COLOURS, INK

PRIMER = Path(__file__).resolve().parent.parent / "handouts" / "primer.md"
BLOCK = re.compile(r"(<!-- show -->\n)?```python\n(.*?)```\n(?:\n!\[[^\]]*\]\((.*?)\))?", re.DOTALL)
# For each picture, the argument whose offsets are drawn. The cosine's tiles are too large.
FOLLOWED = {
    "reverse": "x",
    "differences": "out",
    "brighten": "x",
    "geometric_mean": "x",
    "spread": "x",
    "tally": "counts",
    "cosine": "",
}
_MASKED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#CCCCCC", "hatch": "////"}


@dataclass(frozen=True)
class Block:
    code: str
    shown: bool
    picture: str  # the link that follows it, if any


def blocks() -> list[Block]:
    found = BLOCK.findall(PRIMER.read_text(encoding="utf-8"))
    return [Block(code, bool(marker), picture) for marker, code, picture in found]


class Launch(Trace):
    """The tensors and the accesses of the latest launch."""

    def begin_launch(self, kernel: str, grid: tuple[int, ...], regions: Regions) -> None:
        self.axes = 2 if grid[1] > 1 else 1
        self.tensors = {each.name: next(iter(each.tensors.values())) for each in regions}
        self.accesses: list[TileAccess] = []

    def record(self, access: TileAccess) -> None:
        self.accesses.append(access)

    def programs(self) -> list[tuple[int, ...]]:
        return sorted({access.program for access in self.accesses})

    def of(self, name: str) -> list[TileAccess]:
        found = [access for access in self.accesses if access.region.name == name]
        return sorted(found, key=lambda access: access.program)

    def colour(self, program: tuple[int, ...]) -> str:
        return COLOURS[self.programs().index(program)]

    def label(self, program: tuple[int, ...]) -> str:
        return f"program {program[:2] if self.axes == 2 else program[0]}"


def draw_launch(launch: Launch, followed: str, path: Path) -> None:
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    left, bottom = 0, 0
    for name, tensor in launch.tensors.items():
        rows, cols = _tensor(axes, launch, name, tensor, left, numbers=bool(followed))
        left, bottom = left + max(cols, 3) + 2, max(bottom, rows)
    if followed:
        _offsets(axes, launch, followed, bottom + 2.4)
    box = axes.dataLim.padded(0.3)
    axes.set(xlim=(box.x0, box.x1), ylim=(box.y1, box.y0))
    axes.set_axis_off()
    inches = 0.32 if followed else 0.11
    figure.set_size_inches(box.width * inches, box.height * inches)
    key = [Patch(fc=launch.colour(p), ec=INK, label=launch.label(p)) for p in launch.programs()]
    if followed and not all(access.active.all() for access in launch.of(followed)):
        key.append(Patch(**_MASKED, label="masked off"))
    axes.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False)
    _save(figure, path)


def _tensor(
    axes: Axes, launch: Launch, name: str, tensor: torch.Tensor, left: int, *, numbers: bool
) -> tuple[int, ...]:
    """The tensor is contiguous. A cell that several programs touch has a stripe for each."""
    values, accesses = np.atleast_2d(tensor.numpy()), launch.of(name)
    for offset, (row, col) in enumerate(np.ndindex(values.shape)):
        programs = sorted({each.program for each in accesses if offset in each.cells[each.active]})
        text = f"{values[row, col]:.3g}" * numbers
        _cell(axes, left + col, row, [launch.colour(program) for program in programs], text)
    axes.text(left, -0.3, name, color=INK, fontweight="bold")
    return values.shape


def _offsets(axes: Axes, launch: Launch, name: str, top: float) -> None:
    accesses = launch.of(name)
    verb = {"reads": "load from", "writes": "store to", "updates": "atomic on"}[accesses[0].verb]
    heading = f"Each lane's offset, in the {verb} {name}"
    axes.text(0, top - 1, heading, color=INK, fontweight="bold")
    steps = len(accesses) // len(launch.programs())
    for index, access in enumerate(accesses):
        tile = np.atleast_2d(access.cells.reshape(access.values.data.shape))
        down, across = divmod(index, steps) if steps > 1 else (0, index)
        if launch.axes == 2:
            down, across = access.program[:2]
        x, y = across * (tile.shape[1] + 1), top + down * (len(tile) + 1.2)
        label = launch.label(access.program) + f", step {across + 1}" * (steps > 1)
        axes.text(x, y - 0.2, label, color=INK, fontsize=9)
        for active, (row, col) in zip(access.active, np.ndindex(tile.shape), strict=True):
            fill = [launch.colour(access.program)] * bool(active)
            _cell(axes, x + col, y + row, fill, str(tile[row, col]))


def _cell(axes: Axes, x: float, y: float, colours: Sequence[str], text: str) -> None:
    for index, colour in enumerate(colours):
        axes.add_patch(Rectangle((x, y + index / len(colours)), 1, 1 / len(colours), fc=colour))
    if not colours:
        axes.add_patch(Rectangle((x, y), 1, 1, **_MASKED))
    axes.add_patch(
        Rectangle((x, y), 1, 1, fill=False, ec="#777777", lw=0.6 if text else 0.2, zorder=2)
    )
    axes.text(x + 0.5, y + 0.55, text, ha="center", va="center", color=INK, fontsize=9)


def draw_roofline(path: Path) -> None:
    """From the data sheet of the A100 with 40 GB."""
    bandwidth = 1.555  # TB/s
    figure = Figure(figsize=(6.5, 3.6))
    axes = figure.add_subplot(xscale="log", yscale="log", xlim=(0.05, 1e5), ylim=(0.05, 1500))
    for peak, name in ((312, "float16 on tensor cores"), (19.5, "plain float32")):
        axes.plot([0.05, peak / bandwidth, 1e5], [0.05 * bandwidth, peak, peak], color=INK)
        axes.text(8e4, peak * 1.5, f"{name}: {peak:g}", ha="right")
    axes.text(1, 2.4, "memory: 1,555 GB/s", rotation=36, rotation_mode="anchor", ha="center")
    kernels = {"differences": (1 / 8, bandwidth / 8), "a large product": (4096 / 3, 312)}
    for name, point in kernels.items():
        axes.plot(*point, "o", color=COLOURS[1], markeredgecolor=INK, markersize=9)
        axes.annotate(name, point, (0, -8), textcoords="offset points", va="top")
    axes.set(xlabel="Operations for each byte", ylabel="The best possible TFLOP/s")
    axes.set_title("An A100's roofline, from its data sheet", fontsize=10, fontweight="bold")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100, bbox_inches="tight", pad_inches=0.15, metadata={"Software": None})


def main() -> None:
    session = Emulation(A100)
    session.emulator.trace = launch = Launch(session.journal)
    names: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, block in enumerate(blocks()):
            file = Path(folder, f"block{number}.py")  # Triton reads a kernel's source from its file
            file.write_text(block.code, encoding="utf-8")
            with session.emulator.running():
                names = runpy.run_path(str(file), names)
            if block.shown:
                path = PRIMER.parent / block.picture
                draw_launch(launch, FOLLOWED[path.stem], path)
    draw_roofline(PRIMER.parent / "figures" / "primer" / "roofline.png")


if __name__ == "__main__":
    main()

"""Every drill's solution at its largest size, against eager torch and torch.compile, as one table.

python -m benchmarks.drills [--out DIR]
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

from autograder.bench import Benchmark, load
from autograder.bench.results import MINE, MINE_IN_CUDA, size_text
from autograder.bench.runner import BenchPlan, BenchRunner
from autograder.course.layout import load_course

HEAD = """\
| Drill | Size | µs | Share of the roof | Eager torch | `torch.compile` |
|---|---|--:|--:|--:|--:|"""


def table_row(benchmark: Benchmark, out: Path) -> str:
    """The roof is a copy's bandwidth, or for a matrix product the lower of that and cuBLAS."""
    path = out / f"{benchmark.name}.csv"
    lines = path.read_text().splitlines() if path.exists() else []
    rows = {row["contender"]: row for row in csv.DictReader(lines)}
    mine = rows.get(MINE) or rows.get(MINE_IN_CUDA, {"note": "not timed"})
    cells = [f"`{benchmark.name}`", f"{benchmark.axis}: {size_text(benchmark.sizes[0])}"]
    if mine["note"]:
        cells += [mine["note"], "", "", ""]
    else:
        time = float(mine["microseconds"])
        cells += [f"{time:.0f}", f"{float(mine['rate']) / float(mine['roof']):.0%}"]
        for peer in (rows[benchmark.baseline_name], rows["torch.compile"]):
            cells.append(peer["note"] or f"{float(peer['microseconds']) / time:.2f}×")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out", "drills"))
    out = parser.parse_args().out
    practice = load_course().assignment("practice")
    largest = [replace(each, sizes=each.sizes[-1:]) for each in load.benchmarks(practice)]
    BenchRunner(BenchPlan(practice, practice.solutions, out, sweep=False, compiled=True)).all(
        largest
    )
    print(HEAD, *(table_row(benchmark, out) for benchmark in largest), sep="\n")


if __name__ == "__main__":
    main()

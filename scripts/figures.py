"""Draw the handouts' figures: python -m scripts.figures

Each shows one way to tile a task, at a toy size. None shows a reference solution's tuning.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from scripts.tiling import LATER, OTHERS, SHARED, SKIPPED, Arrow, Item, Note, Tensor, draw

FOLDER = Path(__file__).resolve().parent.parent / "handouts" / "figures"


def by_row(row: int, col: int) -> int:
    return row


def by_column(row: int, col: int) -> int:
    return col


def shared(row: int, col: int) -> int:
    return SHARED


def step_across(row: int, col: int) -> str:
    return f"step {col + 1}"


def step_down(row: int, col: int) -> str:
    return f"step {row + 1}"


def vectors(labels: Sequence[str], operation: str, length: int = 21) -> list[Item]:
    """Inputs one above another, and the result below them, in blocks of eight."""
    last = 2.6 * (len(labels) - 1) + 1
    places = [*(2.6 * index for index in range(len(labels) - 1)), last]
    return [
        *(
            Tensor(label, (0, y), (1, length), (1, 8), by_column)
            for label, y in zip(labels, places, strict=True)
        ),
        *(Arrow((x + 4, last - 2.4), (x + 4, last - 0.2)) for x in range(0, length, 8)),
        Note(operation, (8 if length > 8 else 5.5, last - 1.4)),
    ]


def outer(operation: str) -> list[Item]:
    return [
        Tensor("x (N0)", (3, 0), (1, 10), (1, 4), shared),
        Tensor("y (N1)", (-0.5, 3), (7, 1), (4, 1), shared),
        Tensor("out (N1, N0)", (3, 3), (7, 10), (4, 4), lambda r, c: 3 * r + c),
        Note(
            f"A program reads the part of x\nabove its tile and the part of y\n{operation}", (21, 6)
        ),
    ]


def product(inside: str, depth: int = 4) -> list[Item]:
    return [
        Tensor(
            "a (M, K)", (-7, 19), (7, 14), (4, depth), lambda r, c: OTHERS if r else 0, step_across
        ),
        Tensor(
            "b (K, N)", (11, 1), (14, 10), (depth, 4), lambda r, c: OTHERS if c else 0, step_down
        ),
        Tensor("out (M, N)", (11, 19), (7, 10), (4, 4), lambda r, c: 3 * r + c),
        Note(
            f"Program 0 walks along K,\nadding a product of two\ntiles at each step.\n{inside}",
            (1, 10),
        ),
    ]


def pooling(note: str) -> list[Item]:
    return [
        Tensor("x (N, C)", (0, 0), (7, 10), (4, 4), by_column, step_down),
        Arrow((-0.8, 0), (-0.8, 8)),
        Tensor("values (C)", (0, 10), (1, 10), (1, 4), by_column),
        Tensor("indices (C)", (0, 12.6), (1, 10), (1, 4), by_column),
        Note(note, (18.5, 5)),
    ]


def long_rows(result: Tensor, note: str, height: int) -> list[Item]:
    return [
        Tensor("x (N0, T)", (0, 0), (3 * height, 21), (height, 8), by_row, step_across),
        Arrow((0, 3 * height + 0.7), (24, 3 * height + 0.7)),
        Note(note, (12, 3 * height + 1.6)),
        result,
    ]


HW1: dict[str, list[Item]] = {
    "task01": vectors(["x (N0)", "out (N0)"], "+ c", length=8),
    "task02": vectors(["x (N0)", "out (N0)"], "+ c"),
    "task03": [
        Tensor("x (N0)", (3, 0), (1, 8), (1, 8), cell=lambda r, c: "j" * (c == 5)),
        Tensor("y (N1)", (-0.5, 3), (4, 1), (4, 1), cell=lambda r, c: "i" * (r == 2)),
        Tensor("out (N1, N0)", (3, 3), (4, 8), (4, 8), cell=lambda r, c: "+" * ((r, c) == (2, 5))),
        Arrow((8.5, 1), (8.5, 5.1)),
        Arrow((0.5, 5.5), (8.1, 5.5)),
    ],
    "task04": outer("beside it, and adds them."),
    "task05": outer("beside it. It stores once,\nafter the ReLU."),
    "task06": [
        Tensor("x (N0)", (3, 0), (1, 10), (1, 4), shared),
        Tensor("y (N1)", (-0.5, 3), (7, 1), (4, 1), shared),
        Tensor("dz (N1, N0)", (3, 3), (7, 10), (4, 4), lambda r, c: 3 * r + c),
        *(Arrow((x, 11.2), (x, 13.3)) for x in (6.4, 9, 12)),
        Tensor("dx (N0)", (3, 13.5), (1, 10), (1, 4), shared),
        Note("All the tiles in a column\ncontribute to the same\nelements of dx.", (20, 7)),
    ],
    "task07": long_rows(
        Tensor("out (N0)", (26, 0), (6, 1), (2, 1), by_row), "one loop, carrying a sum", height=2
    ),
    "task08": long_rows(
        Tensor("out (N0, T)", (0, 7), (3, 21), (1, 8), by_row, step_across),
        "nothing can be stored until the whole row has been seen",
        height=1,
    ),
    "task09": [
        Tensor("k (T)", (3, 0), (1, 10), (1, 4), shared),
        Tensor("v (T)", (3, 2.4), (1, 10), (1, 4), shared),
        Tensor("q (T)", (0, 5.4), (10, 1), (4, 1), by_row),
        Tensor("scores, never stored", (3, 5.4), (10, 10), (4, 4), by_row, step_across),
        *(Arrow((15.2, y), (17.3, y)) for y in (7.4, 11.4, 14.4)),
        Tensor("out (T)", (17.5, 5.4), (10, 1), (4, 1), by_row),
    ],
}

_WINNERS = (2, 0, 3, 3, 1, 3, 0, 2, 1, 3)

HW2: dict[str, list[Item]] = {
    "relu_forward": vectors(["x, flattened", "out"], "max(x, 0)"),
    "relu_backward": vectors(["x, flattened", "grad", "out"], "grad, where x > 0"),
    "max_pool_forward": pooling(
        "A program walks down its\ncolumns, keeping each one's\nbest value and its row."
    ),
    "max_pool_backward": [
        Tensor("indices (C)", (0, 0), (1, 10), (1, 4), by_column, cell=lambda r, c: _WINNERS[c]),
        Tensor("grad (C)", (0, 2.6), (1, 10), (1, 4), by_column, cell=lambda r, c: "abcdefghij"[c]),
        Tensor(
            "out (N, C)",
            (0, 5.6),
            (4, 10),
            (4, 4),
            by_column,
            cell=lambda r, c: "abcdefghij"[c] if _WINNERS[c] == r else "·",
        ),
        Note("Each dot is a zero.", (16, 8)),
    ],
    "max_pool_speed": [
        Tensor("A column each", (0, 0), (8, 4), (8, 1), by_column, cell=lambda r, c: 4 * r + c),
        Tensor("Tiles", (11, 0), (8, 4), (2, 4), lambda r, c: 0, cell=lambda r, c: 4 * r + c),
        Note("The numbers are addresses. Which ones does a single load touch?", (7.5, 9.2)),
    ],
    "matmul_relu": product("The ReLU comes between\nthe last step and the store."),
    "relu_max_pool": pooling("The same walk as in pooling.\nmax(x, 0) exists only\nin registers."),
    "gcn_layer": [
        Tensor("a (N, N)", (0, 0), (8, 8), (4, 4), by_row, step_across),
        Tensor("h (N, F)", (11, 0), (8, 4), (4, 4), shared, step_down),
        Tensor("w (F, G)", (17, 0), (4, 4), (4, 4), shared),
        Arrow((21.8, 4), (24.2, 4)),
        Tensor("out (N, G)", (25, 0), (8, 4), (4, 4), by_row),
        Note("A program's rows of a @ h go straight into its second product.", (14.5, 9.3)),
    ],
    "matmul_max_pool": [
        Tensor("a @ b, never stored", (0, 0), (7, 10), (4, 4), lambda r, c: 3 * r + c),
        Arrow((12.5, 4), (15.5, 4)),
        Tensor("partial maxima", (16, 3), (2, 10), (1, 4), lambda r, c: 3 * r + c),
        Note("A second launch picks\neach column's winner.", (22, 7)),
    ],
}


def tile_order(label: str, x: int, number: Callable[[int, int], int], note: str) -> list[Item]:
    return [
        Tensor(
            label,
            (x, 0),
            (6, 6),
            (1, 1),
            lambda r, c: n if (n := number(r, c)) < 6 else LATER,
            number,
        ),
        Note(note, (x + 3, 7.5)),
    ]


HW3: dict[str, list[Item]] = {
    "vector_add": vectors(["x", "y", "out"], "x + y"),
    "fused_softmax": [
        Tensor("x", (0, 0), (4, 13), (1, 16), by_row),
        Arrow((4, 4.3), (4, 6.8)),
        Note("one load, and one store", (9, 5.5)),
        Tensor("out", (0, 7), (4, 13), (1, 16), by_row),
    ],
    "matmul": product("It rounds to float16\nafter the last step."),
    "matmul_order": [
        *tile_order(
            "Row by row", 0, lambda r, c: 6 * r + c, "Six programs read 1 band\nof a and 6 of b."
        ),
        *tile_order(
            "In groups of 2 rows",
            11,
            lambda r, c: r // 2 * 12 + 2 * c + r % 2,
            "Six programs read 2 bands\nof a and 3 of b.",
        ),
    ],
    "matmul_fp8": product("The same shared memory\nholds twice the terms.", depth=8),
    "dropout_mask": vectors(["x", "keep", "out"], "keep or drop"),
    "dropout_seeded": [
        *vectors(["x", "out"], "keep or drop"),
        Note("The choices come from the seed and the place. None is stored.", (12, 5.8)),
    ],
}


def layout(label: str, x: int, stride: tuple[int, int]) -> list[Item]:
    return [
        Tensor(
            label,
            (x, 0),
            (4, 4),
            (2, 2),
            lambda r, c: 2 * r + c,
            cell=lambda r, c: r * stride[0] + c * stride[1],
        ),
        Note(f"stride {stride}", (x + 2, 4.9)),
    ]


def attention(scores: Tensor, program: Callable[[int, int], int] = by_row) -> list[Item]:
    keys = shared if program is by_row else program
    return [
        Tensor("k, transposed (d, N)", (6.5, -6), (4, 10), (4, 4), keys),
        Tensor("q (N, d)", (0, 0), (10, 4), (4, 4), program),
        scores,
        Tensor(
            "v (N, d)",
            (21, 0),
            (10, 4),
            (4, 4),
            keys,
            step_down if program is by_row else lambda r, c: "",
        ),
        Arrow((25.4, 5), (27.6, 5)),
        Tensor("out (N, d)", (28, 0), (10, 4), (4, 4), program),
    ]


_SCORES = Tensor("scores, never stored", (6.5, 0), (10, 10), (4, 4), by_row, step_across)

HW4: dict[str, list[Item]] = {
    "layouts": [
        *layout("Row-major", 0, (4, 1)),
        *layout("Column-major", 7, (1, 4)),
        *layout("Padded", 14, (6, 1)),
        *layout("Broadcast", 21, (0, 1)),
    ],
    "attention": attention(_SCORES),
    "attention_causal": attention(
        replace(
            _SCORES,
            label="scores; × is minus infinity",
            program=lambda r, c: r if c <= r else SKIPPED,
            text=lambda r, c: "",
            cell=lambda r, c: "×" * (c > r),
        )
    ),
    "attention_cute": attention(
        replace(_SCORES, program=lambda r, c: 0, text=lambda r, c: f"step {3 * c + r + 1}"),
        program=lambda r, c: 0,
    ),
}


def two_walks(causal: bool) -> list[Item]:
    """dS by rows of tiles for dq, and by columns for dk and dv."""

    def tiles(label: str, x: int, owner: Callable[[int, int], int]) -> Tensor:
        if not causal:
            steps = step_across if owner is by_row else step_down
            return Tensor(label, (x, 0), (10, 10), (4, 4), owner, steps)
        return Tensor(
            label,
            (x, 0),
            (10, 10),
            (4, 4),
            lambda r, c: owner(r, c) if c <= r else SKIPPED,
            cell=lambda r, c: "×" * (c > r),
        )

    return [
        tiles("dS; × is masked" if causal else "dS, never stored", 0, by_row),
        *(Arrow((12.2, y), (14.3, y)) for y in (2, 6, 9)),
        Tensor("dq (N, d)", (14.5, 0), (10, 4), (4, 4), by_row),
        Note("One kernel owns blocks of queries,\nand another owns blocks of keys.", (9, 16)),
        tiles("P and dS, made again", 23, by_column),
        *(Arrow((x, 12.1), (x, 13.2)) for x in (25, 29, 32)),
        Tensor("dk and dv, transposed", (23, 14.5), (4, 10), (4, 4), by_column),
    ]


def _letters(text: str) -> Callable[[int, int], str]:
    return lambda r, c: text[c]


HW5: dict[str, list[Item]] = {
    "layer_norm": [
        Tensor(
            "x, dy and dx (M, N)",
            (0, 0),
            (9, 13),
            (1, 16),
            lambda r, c: r % 3,
            lambda r, c: f"step {r // 3 + 1}",
        ),
        Arrow((16.4, 2), (19.5, 2)),
        Tensor("partial sums, in float32", (20, 0.5), (3, 13), (1, 16), by_row),
        Arrow((31, 3.8), (31, 7.7)),
        Note("sum", (29.5, 5.5)),
        Tensor("dw, and likewise db", (20, 8), (1, 13), (1, 16), shared),
    ],
    "rope": [
        *(
            Tensor(label, (x, 0), (6, 8), (2, 8), owner, cell=_letters(text))
            for label, x, owner, text in [
                ("q (N, d)", 0, by_row, "abcdabcd"),
                ("k (N, d)", 8, lambda r, c: 3 + r, "abcdabcd"),
                ("v, left alone", 16, lambda r, c: SKIPPED, " " * 8),
            ]
        ),
        Tensor("cos, sin", (27, 0), (6, 4), (2, 4), shared, cell=_letters("abcd")),
        Note("In a row, the two elements with one letter are a pair.", (15.5, 7.2)),
    ],
    "fused_cross_entropy": [
        Tensor("logits (M, V)", (0, 0), (3, 21), (1, 8), by_row, step_across),
        Arrow((24.4, 1.5), (26.6, 1.5)),
        Tensor("losses (M)", (27, 0), (3, 1), (1, 1), by_row),
        Note("The first walk finds the maximum and the sum.", (12, 4)),
        Tensor(
            "the same memory",
            (0, 7),
            (3, 21),
            (1, 8),
            by_row,
            lambda r, c: f"step {c + 4}",
        ),
        Note("The second reads each tile again, and stores its gradient.", (12, 11)),
    ],
    "flash_backward": two_walks(causal=False),
    "flash_backward_causal": two_walks(causal=True),
}

FIGURES = {"hw1": HW1, "hw2": HW2, "hw3": HW3, "hw4": HW4, "hw5": HW5}


def main() -> None:
    for name, figures in FIGURES.items():
        for task, items in figures.items():
            draw(items, FOLDER / name / f"{task}.png")


if __name__ == "__main__":
    main()

"""Train a small transformer on your kernels and on torch's, and compare. Given, and optional.

Example: python assignments/hw5_training/train.py --steps 100 --vocabulary 131072
"""

import argparse
import contextlib
import io
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # the grader, if it is not installed

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from model import IGNORE, KINDS, Sizes, Transformer

from autograder.errors import UsageError
from autograder.files import make_folder, write_atomically
from autograder.script import any_gpu
from autograder.text import printable

PLOT = Path("out", "train", "transformer.png")
TINY = Sizes(vocabulary=32, width=64, layers=1, batch=2, length=32)  # for the emulator
PROMPT = 2  # each text's first words are random, so the loss ignores them


@dataclass(frozen=True)
class Step:
    loss: float
    seconds: float
    peak_bytes: int


def batches(sizes: Sizes, seed: int) -> Iterator[torch.Tensor]:
    """Texts in a made-up language. Each word is the successor of one of the two before it.

    A model that sees only the latest word cannot learn all of that: it needs attention, and RoPE.
    """
    chance = torch.Generator().manual_seed(seed)
    lexicon = torch.randperm(sizes.vocabulary, generator=chance)[:1024]
    successor = torch.randperm(len(lexicon), generator=chance)
    while True:
        texts = torch.randint(len(lexicon), (sizes.length + 1, 64 * sizes.batch), generator=chance)
        for place in range(PROMPT, len(texts)):
            latest = torch.rand(texts.shape[1], generator=chance) < 0.5
            texts[place] = successor[torch.where(latest, texts[place - 1], texts[place - 2])]
        yield from lexicon[texts].T.split(sizes.batch)


def train(kind: str, sizes: Sizes, steps: int, seed: int = 0) -> Iterator[Step]:
    """One seed gives both kinds the same first weights and the same batches."""
    torch.manual_seed(seed)
    network = Transformer(sizes, KINDS[kind]()).cuda()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.95), fused=True)
    for step, batch in zip(range(steps), batches(sizes, seed), strict=False):
        words, targets = batch[:, :-1].cuda(), batch[:, 1:].contiguous().cuda()
        targets[:, : PROMPT - 1] = IGNORE
        count = sizes.batch * (sizes.length + 1 - PROMPT)
        # The rate rises for a tenth of the steps, and then falls towards 0.
        optimiser.param_groups[0]["lr"] = 1e-3 * min(10 * (step + 1) / steps, 1 - step / steps)
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        started = time.perf_counter()
        loss = network.ops.backward(network(words), targets.flatten(), count)
        optimiser.step()
        optimiser.zero_grad()
        torch.cuda.synchronize()
        yield Step(loss.item(), time.perf_counter() - started, torch.cuda.max_memory_allocated())


def milliseconds(run: Sequence[Step]) -> float:
    """The median, since the first step also compiles."""
    return 1e3 * statistics.median_low(step.seconds for step in run)


def gigabytes(run: Sequence[Step]) -> float:
    return max(step.peak_bytes for step in run) / 1e9


def largest_gap(runs: Mapping[str, Sequence[Step]]) -> float:
    return max(abs(one.loss - other.loss) for one, other in zip(*runs.values(), strict=False))


def plot(runs: Mapping[str, Sequence[Step]], on_gpu: bool, path: Path) -> None:
    figure = Figure(figsize=(10.5 if on_gpu else 6, 4), layout="constrained")
    ratios = [3, 1, 1] if on_gpu else [1]
    losses, *bars = figure.subplots(1, len(ratios), width_ratios=ratios, squeeze=False)[0]
    # Triton's curve is drawn thin and dark over torch's, which it should hardly leave.
    styles = {"torch": ("#56B4E9", 3), "triton": ("#6B2F00", 1)}
    panels = [(milliseconds, "time of a step, ms"), (gigabytes, "peak memory, GB")]
    for kind, run in runs.items():
        (colour, width), marker = styles[kind], "o" * (len(run) == 1)
        places, values = range(1, len(run) + 1), [step.loss for step in run]
        losses.plot(places, values, color=colour, lw=width, marker=marker, label=kind)
        for axes, (measure, label) in zip(bars, panels, strict=False):
            axes.bar_label(axes.bar(kind, measure(run), color=colour), fmt="%.3g")
            axes.set(ylabel=label)
    losses.set(xlabel="step", ylabel="cross-entropy")
    losses.xaxis.set_major_locator(MaxNLocator(integer=True))
    losses.grid(alpha=0.25)
    losses.legend()
    figure.suptitle(
        f"A transformer on {torch.cuda.get_device_name() if on_gpu else 'the emulator'}"
    )
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    write_atomically(path, content.getvalue())


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be from {least} to {most}")
        return int(text)

    return number


def _arguments(sizes: Sizes, steps: int) -> argparse.Namespace:
    about, _, example = __doc__.partition("\n\n")
    parser = argparse.ArgumentParser(description=about, epilog=example)
    for name, default, least, most in [
        ("steps", steps, 1, 10**6),
        ("vocabulary", sizes.vocabulary, 2, 1 << 17),
        ("batch", sizes.batch, 1, 32),
        ("length", sizes.length, 2, 1024),
    ]:
        about = f"by default {default}"
        parser.add_argument(f"--{name}", type=_between(least, most), default=default, help=about)
    parser.add_argument("--kernel-type", choices=KINDS, help="by default both")
    return parser.parse_args()


def main() -> None:
    on_gpu = torch.cuda.is_available()
    sizes, steps = (Sizes(), 200) if on_gpu else (TINY, 10)
    args = _arguments(sizes, steps)
    sizes = replace(sizes, vocabulary=args.vocabulary, batch=args.batch, length=args.length)
    make_folder(PLOT.parent)
    runs: dict[str, list[Step]] = {}
    with (
        any_gpu(Path(__file__).parent),
        contextlib.suppress(KeyboardInterrupt),  # Ctrl-C ends the training, and keeps the curves
    ):
        for kind in [args.kernel_type] if args.kernel_type else KINDS:
            try:
                for number, step in enumerate(train(kind, sizes, args.steps), 1):
                    runs.setdefault(kind, []).append(step)
                    if number == 1 or number % max(1, args.steps // 5) == 0:
                        print(f"{kind:6}  step {number:4}  loss {step.loss:.4f}", flush=True)
                    if not math.isfinite(step.loss):
                        sys.exit("The loss is not finite. Do your kernels pass `make test`?")
            except torch.OutOfMemoryError:
                print(f"{kind} ran out of the GPU's memory. Try a smaller --batch.")
    for kind, run in runs.items() if on_gpu else ():
        print(f"{kind:6}  {milliseconds(run):.1f} ms a step, {gigabytes(run):.2f} GB at the peak")
    if len(runs) == 2:
        print(f"The losses differ by {largest_gap(runs):.1e} at the most.")
    if not runs:
        sys.exit(1)
    plot(runs, on_gpu, PLOT)
    print(f"The plots are in {PLOT}.")


if __name__ == "__main__":
    try:
        main()
    except UsageError as error:
        print(f"train.py: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)

"""Train a GCN to classify graphs, on your kernels or on torch's. Given, and optional.

Example: python assignments/hw2_gcn/train.py --kernel-type triton --epochs 20
"""

import argparse
import contextlib
import io
import math
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # the grader, if it is not installed

import graphs
import model
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from torch.nn.functional import cross_entropy

from autograder.errors import UsageError
from autograder.files import make_folder, write_atomically
from autograder.script import any_gpu
from autograder.text import printable

OUT = Path("out", "train")


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    train_accuracy: float
    test_loss: float
    test_accuracy: float


def train(
    training: graphs.Dataset,
    test: graphs.Dataset,
    kernel_type: str,
    hidden_units: int = 64,
    epochs: int = 100,
    lr: float = 0.001,
    seed: int = 0,
) -> Iterator[Epoch]:
    """One seed gives both kernel types the same first weights and the same batches."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(seed)
    chance = random.Random(seed)
    ops = model.kernels(kernel_type)
    network = model.GCN(training.num_features, hidden_units, training.num_classes, ops).to(device)
    optimiser = torch.optim.Adam(network.parameters(), lr=lr)
    train_batches = model.batches(chance.sample(training.graphs, len(training.graphs)), device)
    test_batches = model.batches(test.graphs, device)

    def one_pass(batches: Sequence[model.Batch], learn: bool) -> tuple[float, float]:
        all_logits = []
        for batch in batches:
            with torch.set_grad_enabled(learn):
                logits = network(batch)
            if learn:
                optimiser.zero_grad()
                cross_entropy(logits, batch.labels).backward()
                optimiser.step()
            all_logits.append(logits.detach())
        # Reading a number waits for the GPU, so do that once a pass, not once a batch.
        logits, labels = torch.cat(all_logits), torch.cat([batch.labels for batch in batches])
        return cross_entropy(logits, labels).item(), (
            logits.argmax(1) == labels
        ).double().mean().item()

    for _ in range(epochs):
        chance.shuffle(train_batches)
        yield Epoch(*one_pass(train_batches, learn=True), *one_pass(test_batches, learn=False))


def majority_accuracy(training: graphs.Dataset, test: graphs.Dataset) -> float:
    """What always answering with the commonest training class would score."""
    commonest = Counter(graph.label for graph in training.graphs).most_common(1)[0][0]
    return sum(graph.label == commonest for graph in test.graphs) / len(test.graphs)


def plot(curves: dict[str, list[Epoch]], majority: float, title: str, path: Path) -> None:
    figure = Figure(figsize=(9.6, 4.2), layout="constrained")
    losses, accuracies = figure.subplots(1, 2)
    for index, (kind, epochs) in enumerate(curves.items()):
        # A second curve is drawn thin and dark over the first, which it should hardly leave.
        colours = ("#003B5C", "#6B2F00") if index else ("#56B4E9", "#E69F00")
        style = {"lw": 0.9 if index else 2.5, "marker": "o" if len(epochs) == 1 else ""}
        for part, colour in zip(("train", "test"), colours, strict=True):
            for axes, figure_name in ((losses, "loss"), (accuracies, "accuracy")):
                values = [getattr(epoch, f"{part}_{figure_name}") for epoch in epochs]
                label = f"{kind}, {part}"
                axes.plot(range(1, len(epochs) + 1), values, color=colour, label=label, **style)
    accuracies.axhline(majority, ls="--", color="0.35", label="majority class, test")
    accuracies.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, name in ((losses, "cross-entropy"), (accuracies, "accuracy")):
        axes.set(xlabel="epoch", ylabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.25)
    figure.legend(*accuracies.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(title, parse_math=False)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    write_atomically(path, content.getvalue())


def _between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be from {least:g} to {most:g}")
        return kind(text)

    return number


def _arguments() -> argparse.Namespace:
    about, _, example = __doc__.partition("\n\n")
    parser = argparse.ArgumentParser(description=about, epilog=example)
    flag = parser.add_argument
    data = "a .pt file or a folder in TU format; by default"
    flag("--train_dataset", type=Path, metavar="F", help=f"{data} a small generated set")
    flag("--test_dataset", type=Path, metavar="F", help=f"{data} a fifth of the training set")
    flag("--hidden_units", type=_between(int, 2, 2048), default=64, help="by default 64")
    flag("--epochs", type=_between(int, 1, 10**6), default=100, help="by default 100")
    flag("--lr", type=_between(float, 1e-9, 10), default=0.001, help="by default 0.001")
    flag("--kernel-type", choices=("triton", "torch"), default="triton", help="by default triton")
    return parser.parse_args()


def main() -> None:
    args = _arguments()
    training, test = graphs.load(args.train_dataset, args.test_dataset)
    make_folder(OUT)
    name, kind = printable(training.name), args.kernel_type
    print(f"{name}: {len(training.graphs)} graphs to train on, {len(test.graphs)} to test on.")
    curve: list[Epoch] = []
    started = shown = time.monotonic()
    with (
        any_gpu(Path(__file__).parent) if kind == "triton" else contextlib.nullcontext(),
        contextlib.suppress(KeyboardInterrupt),  # Ctrl-C ends the training, and keeps the curves
    ):
        for epoch in train(training, test, kind, args.hidden_units, args.epochs, args.lr):
            curve.append(epoch)
            if (
                len(curve) in (1, args.epochs)
                or len(curve) % 10 == 0
                or time.monotonic() > shown + 2
            ):
                shown = time.monotonic()
                print(
                    f"epoch {len(curve):4}  train loss {epoch.train_loss:.4f}, accuracy "
                    f"{epoch.train_accuracy:6.1%}  test loss {epoch.test_loss:.4f}, accuracy "
                    f"{epoch.test_accuracy:6.1%}  {shown - started:5.1f} s",
                    flush=True,
                )
            if not math.isfinite(epoch.train_loss):
                sys.exit(
                    "The loss is not finite. Do your kernels pass `make test`? Try a lower --lr."
                )
    if curve:
        majority, path = majority_accuracy(training, test), OUT / f"{kind}.png"
        plot({kind: curve}, majority, f"A GCN on {name}", path)
        print(f"The majority class would score {majority:.1%}. The curves are in {path}.")


if __name__ == "__main__":
    try:
        main()
    except UsageError as error:
        print(f"train.py: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)

"""Train hw2's GCN on the reference kernels and on torch's, from one seed, and compare the curves.

Example: python benchmarks/gcn_training.py data/MUTAG

Exits with 1 unless the losses match and both kernel types beat the majority class on the
held-out graphs. With no GPU the kernels are emulated: give --epochs 3, and expect only the match.
"""

import argparse
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOLUTIONS = ROOT / "solutions_private" / "hw2_gcn"
sys.path[:0] = map(str, (SOLUTIONS, ROOT / "assignments" / "hw2_gcn", ROOT))

LARGEST_GAP = 0.02  # between the training losses; TF32's rounding makes them drift apart


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder in TU format, or a .pt file")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path("out"), help="gets gcn_training.png")
    args = parser.parse_args()

    import graphs
    import torch
    import train

    from autograder.script import any_gpu

    training, test = graphs.load(args.data, None)
    majority = train.majority_accuracy(training, test)
    curves: dict[str, list[train.Epoch]] = {}
    with any_gpu(SOLUTIONS):
        title = f"A GCN on {training.name}, {torch.cuda.get_device_name()}"
        print(f"{title}: the majority class scores {majority:.1%} of {len(test.graphs)} graphs.")
        for kind in ("torch", "triton"):
            curves[kind], clock = [], [time.monotonic()]
            for epoch in train.train(training, test, kind, epochs=args.epochs):
                curves[kind].append(epoch)
                clock.append(time.monotonic())
            print(
                f"{kind:6}  loss {curves[kind][0].train_loss:.4f} to {epoch.train_loss:.4f}, "
                f"held-out accuracy {epoch.test_accuracy:.1%}; {clock[1] - clock[0]:.1f} s for the "
                f"first epoch and {clock[-1] - clock[1]:.1f} s for the rest",
                flush=True,
            )
    gaps = [abs(a.train_loss - b.train_loss) for a, b in zip(*curves.values(), strict=True)]
    print(f"The training losses differ by {max(gaps):.1e} at the most.")
    train.plot(curves, majority, title, args.out / "gcn_training.png")
    learnt = all(curve[-1].test_accuracy > majority for curve in curves.values())
    return int(not (learnt and all(gap <= LARGEST_GAP for gap in gaps)))


if __name__ == "__main__":
    sys.exit(main())

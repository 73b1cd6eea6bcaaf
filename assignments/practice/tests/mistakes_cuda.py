"""The usual mistakes in the drills that only CUDA C++ has."""

import torch
from guides import guide
from test_cuda import histogram, softmax

SOFTMAX = {
    "The softmax runs down the columns, and should run along the rows.": lambda x: x.softmax(0),
    "The exponentials are never divided by their sum.": (
        lambda x: (x - x.amax(1, keepdim=True)).exp()
    ),
    "Each thread divides by its own sum: the warp's sums are never combined.": (
        lambda x: (
            torch.nn.functional.pad(x, (0, -x.shape[1] % 32), value=-torch.inf)
            .view(len(x), -1, 32)
            .softmax(1)
            .flatten(1)[:, : x.shape[1]]
        )
    ),
}

HISTOGRAM = {
    "Values outside the bins are counted in the nearest one, and should be left out.": (
        lambda values, bins: histogram(values.clamp(0, bins - 1), bins).value
    ),
    "No bin counts past 1.": lambda values, bins: histogram(values, bins).value.clamp(max=1),
}

GUIDES = {
    "softmax_cuda": guide(softmax, "rows columns", SOFTMAX),
    "histogram_cuda": guide(histogram, "n", HISTOGRAM),
}

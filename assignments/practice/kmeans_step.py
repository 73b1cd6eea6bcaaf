"""One step of k-means: assign the points, then move the centroids.

Hint: the means need every point's label, so they take a second kernel. A cluster may get no point
at all. Points may lie far from the origin, so subtract before you square.

Run the tests with: make test HW=practice TASK=kmeans_step
"""

import torch
import triton
import triton.language as tl


@triton.jit
def assign_kernel(
    points_ptr,
    centroids_ptr,
    labels_ptr,
    sums_ptr,
    counts_ptr,
    n,
    k,
    d,
    BLOCK_N: tl.constexpr,
    BLOCK_D: tl.constexpr,
):
    """Each program labels BLOCK_N points, and adds them to their clusters."""
    raise NotImplementedError("kmeans_step")


def kmeans_step_triton(
    points: torch.Tensor, centroids: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """(labels, new_centroids), for points of shape (N, D) and centroids of (K, D), with D <= 64.

    labels[i] is the index, as int64, of the centroid nearest to points[i]; the first wins a tie.
    new_centroids[j] is the mean of the points labelled j, or centroids[j] if there are none.
    """
    raise NotImplementedError("kmeans_step")

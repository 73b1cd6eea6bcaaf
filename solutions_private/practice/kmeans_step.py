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
    # BEGIN SOLUTION kmeans_step
    rows = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    dims = tl.arange(0, BLOCK_D)
    mask = (rows[:, None] < n) & (dims[None, :] < d)
    points = tl.load(points_ptr + rows[:, None] * d + dims[None, :], mask=mask, other=0.0)
    best = tl.full((BLOCK_N,), float("inf"), dtype=tl.float32)
    labels = tl.zeros((BLOCK_N,), dtype=tl.int32)
    for cluster in range(k):
        gap = points - tl.load(centroids_ptr + cluster * d + dims, mask=dims < d, other=0.0)
        distance = tl.sum(gap * gap, axis=1)  # a square root would not change the order
        labels = tl.where(distance < best, cluster, labels)  # a tie keeps the earlier one
        best = tl.minimum(best, distance)
    tl.store(labels_ptr + rows, labels, mask=rows < n)
    # Even the lanes of one program may share a cluster.
    tl.atomic_add(sums_ptr + labels[:, None] * d + dims[None, :], points, mask=mask, sem="relaxed")
    tl.atomic_add(counts_ptr + labels, 1, mask=rows < n, sem="relaxed")
    # END SOLUTION


# BEGIN SOLUTION kmeans_step
@triton.jit
def move_kernel(centroids_ptr, sums_ptr, counts_ptr, out_ptr, d, BLOCK_D: tl.constexpr):
    """Each program moves one centroid."""
    cluster, dims = tl.program_id(0), tl.arange(0, BLOCK_D)
    offsets, mask = cluster * d + dims, dims < d
    count = tl.load(counts_ptr + cluster)
    total = tl.load(sums_ptr + offsets, mask=mask, other=0.0)
    old = tl.load(centroids_ptr + offsets, mask=mask, other=0.0)
    tl.store(out_ptr + offsets, tl.where(count > 0, total / count, old), mask=mask)


# END SOLUTION


def kmeans_step_triton(
    points: torch.Tensor, centroids: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """(labels, new_centroids), for points of shape (N, D) and centroids of (K, D), with D <= 64.

    labels[i] is the index, as int64, of the centroid nearest to points[i]; the first wins a tie.
    new_centroids[j] is the mean of the points labelled j, or centroids[j] if there are none.
    """
    # BEGIN SOLUTION kmeans_step
    (n, d), k = points.shape, len(centroids)
    labels = points.new_empty(n, dtype=torch.int64)
    sums, counts = torch.zeros_like(centroids), points.new_zeros(k, dtype=torch.int32)
    moved = torch.empty_like(centroids)
    block_d = triton.next_power_of_2(d)
    assign_kernel[(triton.cdiv(n, 128),)](
        points, centroids, labels, sums, counts, n, k, d, BLOCK_N=128, BLOCK_D=block_d
    )
    move_kernel[(k,)](centroids, sums, counts, moved, d, BLOCK_D=block_d)
    return labels, moved
    # END SOLUTION

/* Matrix products in CUDA C++, with tiles in shared memory.

Hint: at each step along k, every thread loads one element of a's tile and one of b's, and then
reads a whole row and column of them. That takes two barriers. A thread that lies outside the
result must still load, and still reach both.

Run the tests with: make test HW=practice TASK=batched_matmul_cuda
*/

#include <cuda_runtime.h>

constexpr int TILE = 16;

// A block of TILE × TILE threads computes one tile of one product.
__global__ void matmul_kernel(const float* a, const float* b, float* out, int m, int k, int n) {
  // BEGIN SOLUTION batched_matmul_cuda
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  a += blockIdx.z * m * k;
  b += blockIdx.z * k * n;
  out += blockIdx.z * m * n;

  // threadIdx.x runs along a row, so that neighbouring threads touch neighbouring addresses.
  int y = threadIdx.y, x = threadIdx.x;
  int row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;

  float sum = 0.0f;
  for (int start = 0; start < k; start += TILE) {
    // Past an edge, the tiles hold zeros, which add nothing.
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
    b_tile[y][x] = start + y < k && col < n ? b[(start + y) * n + col] : 0.0f;
    __syncthreads();  // the tiles are full

    // Each element was loaded once, and is now used by TILE threads.
    for (int i = 0; i < TILE; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();  // nobody needs them any more
  }
  if (row < m && col < n) out[row * n + col] = sum;
  // END SOLUTION
}

// out[i] = a[i] @ b[i]. The shapes are (batch, m, k), (batch, k, n) and (batch, m, n).
extern "C" void batched_matmul_cuda(const float* a, const float* b, float* out, int batch, int m,
                                    int k, int n) {
  // BEGIN SOLUTION batched_matmul_cuda
  dim3 blocks((n + TILE - 1) / TILE, (m + TILE - 1) / TILE, batch);
  matmul_kernel<<<blocks, dim3(TILE, TILE)>>>(a, b, out, m, k, n);
  // END SOLUTION
}

/* Softmax in CUDA C++: a warp for each row, whose threads swap values with shuffles.

Hint: __shfl_xor_sync(0xffffffff, value, distance) gives each thread the value of another in its
warp. After five of them, all 32 can hold the maximum, or the sum. All 32 must take part, even in
a row of 2.

Run the tests with: make test HW=practice TASK=softmax_cuda
*/

#include <cuda_runtime.h>

#include <cmath>

constexpr int WARP = 32;           // threads
constexpr int ROWS_PER_BLOCK = 4;  // and so warps

// BEGIN SOLUTION softmax_cuda
constexpr unsigned ALL_LANES = 0xffffffff;

// Lanes 16 apart swap values, then 8 apart, and so on. They go from register to register, so
// this needs neither shared memory nor a barrier.
__device__ float warp_max(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
  }
  return value;
}

__device__ float warp_sum(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  }
  return value;
}

// END SOLUTION
// A block has WARP × ROWS_PER_BLOCK threads, so threadIdx.x is the lane and threadIdx.y the warp.
__global__ void softmax_kernel(const float* x, float* out, int rows, int cols) {
  // BEGIN SOLUTION softmax_cuda
  int lane = threadIdx.x, row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  if (row >= rows) return;  // the whole warp leaves, so no shuffle waits for it
  x += row * cols;
  out += row * cols;

  // With the maximum subtracted, no exponential overflows, and at least one is 1.
  float top = -INFINITY;
  for (int col = lane; col < cols; col += WARP) top = fmaxf(top, x[col]);
  top = warp_max(top);

  float sum = 0.0f;
  for (int col = lane; col < cols; col += WARP) sum += expf(x[col] - top);
  sum = warp_sum(sum);

  for (int col = lane; col < cols; col += WARP) out[col] = expf(x[col] - top) / sum;
  // END SOLUTION
}

// out[i, j] = exp(x[i, j]) / the sum of exp(x[i, :]). Both have shape (rows, cols).
extern "C" void softmax_cuda(const float* x, float* out, int rows, int cols) {
  // BEGIN SOLUTION softmax_cuda
  int blocks = (rows + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK;
  softmax_kernel<<<blocks, dim3(WARP, ROWS_PER_BLOCK)>>>(x, out, rows, cols);
  // END SOLUTION
}

/* The dot product in CUDA C++: a block adds up its threads' sums in shared memory.

Hint: halve the number of partial sums at each step. When may a thread read what another has
written? And if blocks add to one address, what must it hold beforehand?

Run the tests with: make test HW=practice TASK=dot_cuda
*/

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

constexpr int THREADS = 256;  // in a block: a power of two

__global__ void dot_kernel(const float* x, const float* y, float* out, int64_t n) {
  // BEGIN SOLUTION dot_cuda
  __shared__ float partial[THREADS];
  int thread = threadIdx.x;

  // The whole grid steps along the vectors. A thread with nothing to read still brings its 0.
  float sum = 0.0f;
  for (int64_t i = blockIdx.x * THREADS + thread; i < n; i += gridDim.x * THREADS) {
    sum += x[i] * y[i];
  }
  partial[thread] = sum;

  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();  // outside the `if`, since every thread of the block must reach it
    if (thread < half) partial[thread] += partial[thread + half];
  }

  // Blocks run at the same time, so a plain += would lose updates.
  if (thread == 0) atomicAdd(out, partial[0]);
  // END SOLUTION
}

// *out = the sum of x[i] * y[i]. Both have n elements.
extern "C" void dot_cuda(const float* x, const float* y, float* out, int64_t n) {
  // BEGIN SOLUTION dot_cuda
  cudaMemsetAsync(out, 0, sizeof(float));
  // Enough blocks to fill the GPU. More would only add atomics.
  int blocks = std::min<int64_t>((n + THREADS - 1) / THREADS, 1024);
  dot_kernel<<<blocks, THREADS>>>(x, y, out, n);
  // END SOLUTION
}

/* A histogram in CUDA C++: atomics, first in shared memory and then in global memory.

Hint: many threads count in one bin at once. Give each block its own bins in shared memory, where
atomics are cheap, and add those to the result at the end. What do both sets of bins start as?

Run the tests with: make test HW=practice TASK=histogram_cuda
*/

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

constexpr int THREADS = 256;  // in a block

__global__ void histogram_kernel(const int* values, int* counts, int64_t n, int bins) {
  // BEGIN SOLUTION histogram_cuda
  extern __shared__ int own[];  // the launch gives its size
  for (int bin = threadIdx.x; bin < bins; bin += THREADS) own[bin] = 0;
  __syncthreads();

  for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) {
    int value = values[i];
    if (value >= 0 && value < bins) atomicAdd(&own[value], 1);
  }
  __syncthreads();

  // One global atomic for each bin and block, where there would have been one for each value.
  for (int bin = threadIdx.x; bin < bins; bin += THREADS) {
    if (own[bin]) atomicAdd(&counts[bin], own[bin]);
  }
  // END SOLUTION
}

// counts[b] = how many of the n values equal b, for 0 <= b < bins. Other values are not counted.
// 2 <= bins <= 4096.
extern "C" void histogram_cuda(const int* values, int* counts, int64_t n, int bins) {
  // BEGIN SOLUTION histogram_cuda
  cudaMemsetAsync(counts, 0, bins * sizeof(int));
  // Few enough blocks that each counts many values for the cost of its bins.
  int blocks = std::min<int64_t>((n + THREADS - 1) / THREADS, 1024);
  histogram_kernel<<<blocks, THREADS, bins * sizeof(int)>>>(values, counts, n, bins);
  // END SOLUTION
}

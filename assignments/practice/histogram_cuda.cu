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
#error "not started: histogram_cuda"
}

// counts[b] = how many of the n values equal b, for 0 <= b < bins. Other values are not counted.
// 2 <= bins <= 4096.
extern "C" void histogram_cuda(const int* values, int* counts, int64_t n, int bins) {
#error "not started: histogram_cuda"
}

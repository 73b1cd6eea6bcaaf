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
#error "not started: dot_cuda"
}

// *out = the sum of x[i] * y[i]. Both have n elements.
extern "C" void dot_cuda(const float* x, const float* y, float* out, int64_t n) {
#error "not started: dot_cuda"
}

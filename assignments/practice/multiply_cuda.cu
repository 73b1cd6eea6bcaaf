/* The element-wise product in CUDA C++: a thread for each element.

Hint: a thread finds its element from blockIdx.x, blockDim.x and threadIdx.x. The last block may
have more threads than there are elements left, and here no mask stops them.

Run the tests with: make test HW=practice TASK=multiply_cuda
*/

#include <cuda_runtime.h>

#include <cstdint>

constexpr int THREADS = 256;  // in a block

__global__ void multiply_kernel(const float* x, const float* y, float* out, int64_t n) {
#error "not started: multiply_cuda"
}

// out[i] = x[i] * y[i]. Each has n elements.
extern "C" void multiply_cuda(const float* x, const float* y, float* out, int64_t n) {
#error "not started: multiply_cuda"
}

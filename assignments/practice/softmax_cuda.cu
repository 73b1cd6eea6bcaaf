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

// A block has WARP × ROWS_PER_BLOCK threads, so threadIdx.x is the lane and threadIdx.y the warp.
__global__ void softmax_kernel(const float* x, float* out, int rows, int cols) {
#error "not started: softmax_cuda"
}

// out[i, j] = exp(x[i, j]) / the sum of exp(x[i, :]). Both have shape (rows, cols).
extern "C" void softmax_cuda(const float* x, float* out, int rows, int cols) {
#error "not started: softmax_cuda"
}

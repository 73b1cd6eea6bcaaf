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
#error "not started: batched_matmul_cuda"
}

// out[i] = a[i] @ b[i]. The shapes are (batch, m, k), (batch, k, n) and (batch, m, n).
extern "C" void batched_matmul_cuda(const float* a, const float* b, float* out, int batch, int m,
                                    int k, int n) {
#error "not started: batched_matmul_cuda"
}

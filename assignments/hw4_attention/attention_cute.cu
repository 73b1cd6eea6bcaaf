// Optional: Algorithm 1 of the FlashAttention paper (Dao et al., 2022), in CUDA C++ with CuTe.
//
// out = softmax(q k^T / sqrt(d)) v, for contiguous float32 tensors of shape (batch, heads, n, 64).
// Use a block for each (batch, head), tiles of 32 queries by 32 keys, and CuTe layouts for the
// Q, K, V and S tiles in shared memory. Run the tests with: make test HW=hw4 TASK=attention_cute

#include <cuda_runtime.h>

#include <cute/tensor.hpp>

using namespace cute;

constexpr int TILE = 32;
constexpr int D = 64;

// All four pointers are in the GPU's memory, and d is 64. Launch on the default stream.
extern "C" void attention_cute(const float* q, const float* k, const float* v, float* out,
                               int batch, int heads, int n, int d) {
#error "not started: attention_cute"
}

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

// BEGIN SOLUTION attention_cute
constexpr int THREADS = 256;

// A row is one element longer than it needs to be, so a column falls in 32 different banks.
using Rows = Layout<Shape<Int<TILE>, Int<D>>, Stride<Int<D + 1>, _1>>;
using Scores = Layout<Shape<Int<TILE>, Int<TILE>>, Stride<Int<TILE + 1>, _1>>;

template <class Matrix, class Tile>
__device__ void load_tile(const Matrix& matrix, int first, Tile& tile) {
  for (int i = threadIdx.x; i < TILE * D; i += THREADS) {
    int row = i / D, col = i % D;
    tile(row, col) = first + row < size<0>(matrix) ? matrix(first + row, col) : 0.0f;
  }
}

// `stats` keeps each query's running maximum and sum between one tile of keys and the next.
__global__ void flash_kernel(const float* q, const float* k, const float* v, float* out,
                             float2* stats, int n) {
  __shared__ float q_data[cosize_v<Rows>], k_data[cosize_v<Rows>], v_data[cosize_v<Rows>];
  __shared__ float s_data[cosize_v<Scores>], old_share[TILE];
  Tensor sQ = make_tensor(make_smem_ptr(q_data), Rows{});
  Tensor sK = make_tensor(make_smem_ptr(k_data), Rows{});
  Tensor sV = make_tensor(make_smem_ptr(v_data), Rows{});
  Tensor sS = make_tensor(make_smem_ptr(s_data), Scores{});

  size_t head = size_t(blockIdx.x) * n;
  auto layout = make_layout(make_shape(n, Int<D>{}), LayoutRight{});
  Tensor gQ = make_tensor(make_gmem_ptr(q + head * D), layout);
  Tensor gK = make_tensor(make_gmem_ptr(k + head * D), layout);
  Tensor gV = make_tensor(make_gmem_ptr(v + head * D), layout);
  Tensor gO = make_tensor(make_gmem_ptr(out + head * D), layout);

  for (int keys = 0; keys < n; keys += TILE) {
    load_tile(gK, keys, sK);
    load_tile(gV, keys, sV);
    for (int queries = 0; queries < n; queries += TILE) {
      load_tile(gQ, queries, sQ);
      __syncthreads();

      for (int i = threadIdx.x; i < TILE * TILE; i += THREADS) {
        int row = i / TILE, col = i % TILE;
        float dot = 0;
        for (int x = 0; x < D; ++x) dot += sQ(row, x) * sK(col, x);
        sS(row, col) = keys + col < n ? dot * rsqrtf(D) : -INFINITY;
      }
      __syncthreads();

      // A thread for each query turns its scores into shares of the new total.
      if (int row = threadIdx.x; row < TILE && queries + row < n) {
        float2 old = keys ? stats[head + queries + row] : make_float2(-INFINITY, 0);
        float top = old.x;
        for (int col = 0; col < TILE; ++col) top = fmaxf(top, sS(row, col));
        float kept = old.y * expf(old.x - top), total = kept;
        for (int col = 0; col < TILE; ++col) total += sS(row, col) = expf(sS(row, col) - top);
        for (int col = 0; col < TILE; ++col) sS(row, col) /= total;
        old_share[row] = kept / total;
        stats[head + queries + row] = make_float2(top, total);
      }
      __syncthreads();

      for (int i = threadIdx.x; i < TILE * D; i += THREADS) {
        int row = i / D, x = i % D;
        if (queries + row >= n) break;
        float sum = keys ? gO(queries + row, x) * old_share[row] : 0.0f;  // at first, garbage
        for (int col = 0; col < TILE; ++col) sum += sS(row, col) * sV(col, x);
        gO(queries + row, x) = sum;
      }
      __syncthreads();  // before the next tiles replace these
    }
  }
}

// END SOLUTION
// All four pointers are in the GPU's memory, and d is 64. Launch on the default stream.
extern "C" void attention_cute(const float* q, const float* k, const float* v, float* out,
                               int batch, int heads, int n, int d) {
  // BEGIN SOLUTION attention_cute
  float2* stats;
  cudaMalloc(&stats, sizeof(float2) * batch * heads * n);
  flash_kernel<<<batch * heads, THREADS>>>(q, k, v, out, stats, n);
  cudaFree(stats);  // waits for the kernel
  // END SOLUTION
}

/* Gaussian blur in CUDA C++: a stencil, on a tile and its halo in shared memory.

Hint: a block needs `radius` more pixels on each side of its tile, which is more pixels than it has
threads. The weights are a product, so blur along the rows and then down the columns. With the
halo at hand, both passes fit in one kernel.

Run the tests with: make test HW=practice TASK=gaussian_blur_cuda
*/

#include <cuda_runtime.h>

#include <cmath>

constexpr int TILE = 32;
constexpr int MAX_RADIUS = 8;

// A kernel's arguments are copied to the GPU, so a small table can travel in a struct.
struct Weights {
  float of[2 * MAX_RADIUS + 1];
};

// A block blurs one tile of TILE × TILE pixels.
__global__ void blur_kernel(const float* image, float* out, int h, int w, Weights weights,
                            int radius) {
  // BEGIN SOLUTION gaussian_blur_cuda
  constexpr int WIDEST = TILE + 2 * MAX_RADIUS;
  __shared__ float pixels[WIDEST][WIDEST], across[WIDEST][TILE];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, side = TILE + 2 * radius;

  // A clamped coordinate is always inside the image, so this load needs no `if`.
  for (int y = threadIdx.y; y < side; y += blockDim.y) {
    int row = min(max(top + y - radius, 0), h - 1);
    for (int x = threadIdx.x; x < side; x += TILE) {
      pixels[y][x] = image[row * w + min(max(left + x - radius, 0), w - 1)];
    }
  }
  __syncthreads();  // the tile and its halo are loaded

  // The halo's rows are blurred too, since the second pass reads them.
  int x = threadIdx.x;
  for (int y = threadIdx.y; y < side; y += blockDim.y) {
    float sum = 0.0f;
    for (int u = 0; u <= 2 * radius; ++u) sum += weights.of[u] * pixels[y][x + u];
    across[y][x] = sum;
  }
  __syncthreads();

  for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
    float sum = 0.0f;
    for (int u = 0; u <= 2 * radius; ++u) sum += weights.of[u] * across[y + u][x];
    if (top + y < h && left + x < w) out[(top + y) * w + left + x] = sum;
  }
  // END SOLUTION
}

// out[i, j] = the sum of g(u) * g(v) * image[i + u, j + v] over -radius <= u, v <= radius.
//
// g(u) is exp(-u² / (2 * sigma²)), scaled so that those 2 * radius + 1 weights add up to 1.
// image has shape (h, w), and a coordinate outside it moves to the nearest edge.
// 0.5 <= sigma <= 10, and 1 <= radius <= 8.
extern "C" void gaussian_blur_cuda(const float* image, float* out, int h, int w, float sigma,
                                   int radius) {
  // BEGIN SOLUTION gaussian_blur_cuda
  // Every thread needs the same few weights, so the host works them out once.
  Weights weights = {};
  float total = 0.0f;
  for (int u = -radius; u <= radius; ++u) {
    total += weights.of[u + radius] = expf(-u * u / (2 * sigma * sigma));
  }
  for (float& weight : weights.of) weight /= total;

  dim3 blocks((w + TILE - 1) / TILE, (h + TILE - 1) / TILE);
  blur_kernel<<<blocks, dim3(TILE, 8)>>>(image, out, h, w, weights, radius);
  // END SOLUTION
}

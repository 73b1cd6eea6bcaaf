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
#error "not started: gaussian_blur_cuda"
}

// out[i, j] = the sum of g(u) * g(v) * image[i + u, j + v] over -radius <= u, v <= radius.
//
// g(u) is exp(-u² / (2 * sigma²)), scaled so that those 2 * radius + 1 weights add up to 1.
// image has shape (h, w), and a coordinate outside it moves to the nearest edge.
// 0.5 <= sigma <= 10, and 1 <= radius <= 8.
extern "C" void gaussian_blur_cuda(const float* image, float* out, int h, int w, float sigma,
                                   int radius) {
#error "not started: gaussian_blur_cuda"
}

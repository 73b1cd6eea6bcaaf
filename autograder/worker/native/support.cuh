// Compiled in front of the student's file, so that it shares that file's copy of the CUDA runtime.
#include <cuda_runtime.h>

#include <type_traits>

namespace autograder {

// A type's letter in Python's struct module, or 'x' if it has none.
template <class T>
constexpr int letter() {
  if constexpr (std::is_same_v<T, bool>) return '?';
  else if constexpr (std::is_same_v<T, float>) return 'f';
  else if constexpr (std::is_same_v<T, double>) return 'd';
  else if constexpr (!std::is_integral_v<T>) return 'x';
  else if constexpr (sizeof(T) > 8) return 'x';
  else return (std::is_signed_v<T> ? " bh i   q" : " BH I   Q")[sizeof(T)];
}

// Each parameter's letter, and then 0. A pointer has its element's, negated.
template <class Result, class... Parameter>
const int* signature(Result (*)(Parameter...)) {
  static const int letters[] = {(std::is_pointer_v<Parameter> ? -1 : 1) *
                                    letter<std::remove_cv_t<std::remove_pointer_t<Parameter>>>()...,
                                0};
  return letters;
}

}  // namespace autograder

extern "C" {

int autograder_last_error() { return cudaGetLastError(); }
const char* autograder_error_text(int error) { return cudaGetErrorString(cudaError_t(error)); }
int autograder_synchronize() { return cudaDeviceSynchronize(); }

int autograder_upload(void** device, const void* host, size_t bytes) {
  if (cudaError_t error = cudaMalloc(device, bytes)) return error;
  return cudaMemcpy(*device, host, bytes, cudaMemcpyHostToDevice);
}

// The linker sends the student's calls here. Every stream is then a blocking one, whose work is
// ordered with the default stream's, and so lies between the stopwatch's two events.
cudaError_t __real_cudaStreamCreateWithPriority(cudaStream_t*, unsigned, int);

cudaError_t __wrap_cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int priority) {
  return __real_cudaStreamCreateWithPriority(stream, cudaStreamDefault, priority);
}

cudaError_t __wrap_cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return cudaStreamCreate(stream);
}

}  // extern "C"

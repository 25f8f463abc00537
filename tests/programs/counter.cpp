// A library: no main, and one function that isn't static.
#include <hip/hip_runtime.h>

static __global__ void count(int* total, int step) { atomicAdd(total, step); }

static struct Total {
  int* on_device = nullptr;
  ~Total() { hipFree(on_device); }
} total;

// Null, or what went wrong.
extern "C" const char* count_threads(int threads, int* result) {
  if (const hipError_t error = hipMalloc(&total.on_device, sizeof(int))) return hipGetErrorString(error);
  hipMemset(total.on_device, 0, sizeof(int));
  count<<<1, threads>>>(total.on_device, STEP);
  hipMemcpy(result, total.on_device, sizeof(int), hipMemcpyDeviceToHost);
  const hipError_t error = hipGetLastError();
  return error ? hipGetErrorString(error) : nullptr;
}

// Kernels with no annotation, whose signatures have what people's do.
#include <cuda_fp16.h>

#include <cstdint>

__global__ void saxpy(float a, const float* __restrict__ x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

namespace image {

__constant__ float taps[3];
static __constant__ int bias;
__device__ unsigned launches = 5;
__device__ int never_used[2][3];

template <typename T, int radius>
__global__ void smooth(const T* from, T* to, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0) ++launches;
  if (i >= radius && i < n - radius)
    to[i] = static_cast<T>(taps[0] * from[i - radius] + taps[1] * from[i] + taps[2] * from[i + radius] + bias);
}

template __global__ void smooth<float, 1>(const float*, float*, int);
template __global__ void smooth<int16_t, 2>(const int16_t*, int16_t*, int);

}  // namespace image

extern "C" __global__ __launch_bounds__(128) void reverse(int* values) {
  extern __shared__ int held[];
  held[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
}

__global__ void place(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] = 1000 * block + thread;
}

// It's a function of the host too, and that doesn't make this file a program.
__host__ __device__ int twice(int value) { return 2 * value; }

static __global__ void fill(int* out) { *out = twice(ANSWER); }
namespace {
__global__ void fill(float* out) { *out = 0.5f; }
}  // namespace

enum class Mode : short { less = -1, more = 1 };
struct Base {
  char tag;
};
struct alignas(16) Settings : Base {
  long count;  // 4 bytes on Windows, and 8 on Linux
  double weights[2][2];
  Mode mode;
  union {
    int whole;
    float real;
  };
  float4 colour;
  Settings* next;
};
struct __attribute__((packed)) Packed {
  char first;
  double second;
};
struct Flags {  // MinGW gives each of these a unit of its own type
  char low : 3;
  int high : 5;
  char after;
};
typedef struct {
  float only;
} Single;
struct Empty {};

__global__ void unpack(bool on, Settings settings, char small, Packed packed, Flags flags, Empty, Single single,
                       long number, __half half, double* out) {
  const double values[] = {
      double(on),    double(settings.tag), double(settings.count), settings.weights[1][0], double(settings.mode),
      settings.real, settings.colour.w,    double(small),          packed.second,          double(flags.after),
      single.only,   double(number),       __half2float(half),     double(sizeof(Flags)),  double(sizeof(long))};
  for (int i = 0; i < 15; ++i) out[i] = values[i];
}

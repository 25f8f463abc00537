// What host code sees of each device's waves, and the helpers that it shares with device code.
#include <hip/hip_runtime.h>

#include <algorithm>

constexpr int lanes = warpSize;
__device__ int last[warpSize];

__global__ void count(int* waves) {
  __shared__ int part[1024 / lanes];
  last[threadIdx.x % warpSize] = part[threadIdx.x / warpSize] = 1;
  if (threadIdx.x % warpSize == 0) atomicAdd(waves, 1);
}

struct Plan {
  static constexpr int waves = 256 / warpSize;
};

static unsigned umax(unsigned, unsigned) { return 77; }  // a program's own still counts

int main(int count_of_words, char** words) {
  for (int device = 0; device < 2; ++device) {
    hipSetDevice(device);
    int *on_device, waves = 0, ones[warpSize], total = 0;
    hipMalloc(&on_device, sizeof waves);
    hipMemset(on_device, 0, sizeof waves);
    count<<<1, dim3(3 * warpSize)>>>(on_device);
    hipMemcpy(&waves, on_device, sizeof waves, hipMemcpyDeviceToHost);
    for (int& one : ones) one = 1;
    for (int one : ones) total += one;
    printf("%d %d %d %d %d %d %g %d\n", waves, warpSize, __AMDGCN_WAVEFRONT_SIZE, std::min(lanes, 100), total,
           count_of_words > 1 ? atoi(words[1]) : warpSize, 16.0 / warpSize, std::max(Plan::waves, 1));
  }

  printf("%u %u %lld %lld %llu %llu\n", umin(3, 4), umax(3, 4), llmin(-5, 6), llmax(-5, 6), ullmin(7, 8), ullmax(7, 8));
  float sine, cosine;
  sincospif(0.25f, &sine, &cosine);
  printf("%g %g %g %g %g %g %g ", rsqrtf(4), rsqrt(16), rcbrt(8.), sinpif(0.5f), cospi(1.), sine, exp10f(2));
  printf("%g %g %g %g %g\n", erfinv(0.5), erfcinvf(0.25f), erfcx(1.), normcdff(1), normcdfinv(0.975));
}

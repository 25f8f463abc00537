enum class Way : short { up = 1, down = -1 };
struct Step {
  Way way;
  double sizes[2];
};
__constant__ int base[3];

namespace tools {
template <int times>
__global__ void shift(const float* from, float* to, Step step) {
  *to = *from + base[2] + times * static_cast<int>(step.way) * step.sizes[1];
}
template __global__ void shift<2>(const float*, float*, Step);
}  // namespace tools

/* aotpack
outputs:
  y: int32[N]
threads: N
compute: y[i] = i * 3
*/
__global__ void count(int* y, int n) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = i * START;
}

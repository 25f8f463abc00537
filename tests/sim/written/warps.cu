// CUDA source, whose warps have 32 lanes on every target.

extern "C" __global__ void warp_sums(const int* in, int* sums) {
  int value = in[threadIdx.x];
  if (threadIdx.x / warpSize == 2) return;
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
}

extern "C" __global__ void warp_votes(const int* in, unsigned* out) {
  const bool takes_part = in[threadIdx.x] % 3;
  const unsigned mask = __ballot_sync(0xffffffff, takes_part);
  if (takes_part) out[threadIdx.x] = __ballot_sync(mask, in[threadIdx.x] % 2);
}

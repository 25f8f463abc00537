// Launch shapes, arguments, variables and memory.

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

KERNEL place(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned values[] = {blockIdx.z, blockIdx.y, blockIdx.x, threadIdx.z, threadIdx.y, threadIdx.x, __lane_id()};
  for (int i = 0; i < 7; ++i) out[(block * blockDim.x * blockDim.y * blockDim.z + thread) * 7 + i] = values[i];
}

namespace tools {
template <typename T, int factor>
__global__ void reverse(T* __restrict__ data, bool wait) {
  extern __shared__ char bytes[];
  T* __restrict__ const tile = reinterpret_cast<T*>(bytes);
  tile[threadIdx.x] = data[threadIdx.x] * factor;
  if (wait) __syncthreads();
  data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
template __global__ void reverse<double, 3>(double*, bool);
}  // namespace tools

struct Node {
  Node* next;
  int value;
};

struct alignas(32) Job {
  char scale;
  const Node* first;
  int* out;
};

KERNEL walk(short offset, Job job) {
  for (const Node* node = job.first; node; node = node->next) *job.out += node->value * job.scale + offset;
}

__constant__ int weights[3] = {1, 10, 100};
__device__ int total = 5;
__device__ int* where = &total;

KERNEL weigh(int index) { *where += weights[index]; }

KERNEL add_through(int* pointer) { *pointer += weights[0]; }

__device__ int tripled(int value);
__device__ int vote_count(bool vote);
static __device__ __noinline__ int private_number() { return 1; }

KERNEL across_files(int* out) {
  const int lane = threadIdx.x;
  out[lane] = tripled(lane) + private_number() + 1000 * (lane % 2 ? vote_count(true) : vote_count(lane < 8));
}

struct Shape {
  __device__ virtual int corners() const = 0;
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};
struct Triangle : Shape {
  __device__ int corners() const override { return 3; }
};

KERNEL corners(int* out) {
  const Square square;
  const Triangle triangle;
  const Shape* shapes[] = {&square, &triangle};
  out[threadIdx.x] = shapes[threadIdx.x % 2]->corners();
}

KERNEL arithmetic(float* out) {
  const float x = out[0] * 0.75f;
  const float values[] = {sinf(x),
                          __cosf(x),
                          expf(x),
                          __logf(x),
                          rsqrtf(x),
                          powf(x, 2.5f),
                          roundf(x * 10 / 3),
                          fmaf(x, x, 1),
                          __half2float(__float2half(x / 7)),
                          float(unsigned(-x * 4)),
                          float(erf(double(x))),
                          ldexpf(x, 3),
                          sqrtf(x * 0x1p-140f) * 0x1p70f,
                          __builtin_sinf(x),
                          __builtin_exp2f(x)};
  for (int i = 0; i < 15; ++i) out[i] = values[i];
}

KERNEL greet(int* unused) {
  printf("%s|%5d|%-4u|%llx|%c|%.2f|%*d|%hhd|%zu|100%%\n", "a@b", -12, 7u, 1ull << 40, 'z', 2.5f, 3, 4, 255,
         sizeof(int));
}

KERNEL __launch_bounds__(128) bounded() {}

KERNEL insist(int value) { assert(value < 3); }

KERNEL divide(int* out, int a, int b) {
  const long long wide = (long long)a << 32;
  out[0] = a / b, out[1] = a % b, out[2] = wide / b >> 32, out[3] = wide % b;
}

// Wrong for some arguments

KERNEL poke(int* out, int index) { out[index + threadIdx.y] = 7; }

KERNEL poke_atomically(int* out, int index) { atomicMax(out + index, 7); }

__device__ int only_positive(int value) {
  if (value > 0) return value;
}

KERNEL positive(int* out, int value) { *out = only_positive(value); }

__device__ __noinline__ void set(int* array, int index) { array[index] = 1; }

KERNEL poke_shared(int* out, int index) {
  __shared__ int tile[8];
  set(tile, index);
  *out = tile[3];
}

KERNEL poke_variable(int index) { set(&total, index); }

KERNEL copy_vector(float* data, int from) {
  *reinterpret_cast<float4*>(data) = *reinterpret_cast<float4*>(data + from);
}

KERNEL two_barriers() {
  if (threadIdx.x < 64) {
    __syncthreads();  // the first
  } else {
    __syncthreads();  // the second
  }
}

KERNEL assembly(int* out, bool reach) {
  int value = 3;
  asm volatile("" : "+v"(value));
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  if (reach) asm volatile("v_mov_b32 %0, 1" : "=v"(value));
  *out = value;
}

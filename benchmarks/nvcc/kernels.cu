// Kernels as people write them, with nothing done to suit either compiler.

// Memory-bound.

__global__ void triad(float* a, const float* b, const float* c, float scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] + scale * c[i];
}

__global__ void transpose(float* to, const float* from, int side) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) tile[threadIdx.y + j][threadIdx.x] = from[(y + j) * side + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) to[(y + j) * side + x] = tile[threadIdx.x][threadIdx.y + j];
}

// Arithmetic-bound.

__global__ void mandelbrot(float* steps, int side, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  const float real = column * (2.5f / side) - 2, imaginary = row * (2.5f / side) - 1.25f;
  float x = 0, y = 0;
  int step = 0;
  for (; step < limit && x * x + y * y < 4; ++step) {
    const float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  steps[row * side + column] = step;
}

__global__ void gravity(float4* pull, const float4* bodies, int n) {
  __shared__ float4 others[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 own = bodies[i];
  float4 sum = make_float4(0, 0, 0, 0);
  for (int first = 0; first < n; first += 256) {
    others[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < 256; ++j) {
      const float dx = others[j].x - own.x, dy = others[j].y - own.y, dz = others[j].z - own.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      const float strength = others[j].w * inverse * inverse * inverse;
      sum.x += dx * strength, sum.y += dy * strength, sum.z += dz * strength;
    }
    __syncthreads();
  }
  pull[i] = sum;
}

__global__ void matmul(float* c, const float* a, const float* b, int side) {
  __shared__ float left[32][32], right[32][32];
  const int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 32 + x, row = blockIdx.y * 32 + y;
  float sum = 0;
  for (int first = 0; first < side; first += 32) {
    left[y][x] = a[row * side + first + x];
    right[y][x] = b[(first + y) * side + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

// This one times the two math libraries more than the two compilers.
__global__ void waves(float* to, const float* from, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = from[i];
  float sum = 0;
  for (int k = 1; k <= terms; ++k) sum += expf(-x * k) * sinf(x * k) + logf(x + k);
  to[i] = sum;
}

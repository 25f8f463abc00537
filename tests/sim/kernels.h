// Hand-written kernels, most of them wrong on purpose. conftest.py puts the usual prelude in front.

#define KERNEL(threads) extern "C" __global__ AP_BLOCK(threads) void

struct alignas(16) Four {
  int32 values[4];
};

AP_TABLE int32 primes[5] = {2, 3, 5, 7, 11};

// Right ones

KERNEL(96) place(int32* out) {
  int32* mine = out + (ap::block_id() * 96 + ap::thread_id()) * 3;
  mine[0] = ap::block_id();
  mine[1] = ap::thread_id();
  mine[2] = ap::wave_size;
}

KERNEL(1) every_type(double* out, bool a, int8 b, float c, uint16 d, double e, int32 f, int64 g, float h, uint8 i) {
  const double values[] = {double(a), double(b), c, double(d), e, double(f), double(g), h, double(i)};
  for (int32 index = 0; index < 9; ++index) out[index] = values[index];
}

// Keeps floats in registers across shuffles and a barrier.
KERNEL(256) row_sums(const float* in, float* out, int32 columns) {
  __shared__ float waves[256 / ap::wave_size];
  float sum = 0;
  for (int32 column = ap::thread_id(); column < columns; column += 256) sum += in[ap::block_id() * columns + column];
  for (int32 mask = 1; mask < ap::wave_size; mask *= 2)
    sum += ap::bit_cast<float>(ap::exchange_word(ap::bit_cast<uint32>(sum), mask));
  if (ap::thread_id() % ap::wave_size == 0) waves[ap::thread_id() / ap::wave_size] = sum;
  ap::barrier();
  if (ap::thread_id() != 0) return;
  for (int32 wave = 1; wave < 256 / ap::wave_size; ++wave) sum += waves[wave];
  out[ap::block_id()] = sum;
}

KERNEL(1024) reverse_live(int32* out, int32 live) {
  __shared__ int32 numbers[1024];
  if (ap::thread_id() >= live) return;
  numbers[ap::thread_id()] = ap::thread_id();
  ap::barrier();
  out[ap::thread_id()] = numbers[live - 1 - ap::thread_id()];
}

KERNEL(128) swap_live(int32* out, int32 mask, int32 live) {
  if (ap::thread_id() < live) out[ap::thread_id()] = ap::exchange_word(ap::thread_id(), mask);
}

KERNEL(64) count(int32* whole, float* halves) {
  ap::atomic_add(whole, 1);
  ap::atomic_add(halves, 0.5f);
}

KERNEL(1) halve(float* value) { *value *= 0.5f; }

__global__ void not_extern_c() {}

// Wrong for some arguments

KERNEL(1) peek(const uint8* in, uint8* out, int64 index) { *out = in[index]; }

KERNEL(1) poke(int32* out, int64 index) { out[index] = 7; }

KERNEL(1) copy_four(const int32* in, int32* out, int32 from, int32 to) {
  *reinterpret_cast<Four*>(out + to) = *reinterpret_cast<const Four*>(in + from);
}

KERNEL(1) copy_pack(const int32* in, int32* out, int32 from, int32 to) { ap::store(out + to, ap::load<4>(in + from)); }

KERNEL(1) store_pair(int32* out, int32 to) { *(int64*)(out + to) = 1; }

KERNEL(1) prime(int32* out, int32 index) { *out = primes[index]; }

KERNEL(1) local_array(int32* out, int32 index) {
  int32 squares[40];
  for (int32 i = 0; i < 40; ++i) squares[i] = i * i + *out;
  *out = squares[index];
}

KERNEL(1) shared_index(int32* out, int32 index) {
  __shared__ int32 tile[8];
  out[ap::block_id()] = tile[index];
  tile[index] = 5;
}

KERNEL(1) shared_pointer(int32* out, int32 index) {
  __shared__ int32 tile[8];
  int32* pointer = tile;
  pointer[index] = 5;
  *out = tile[0];
}

KERNEL(1) divide(int32* out, int32 divisor) { *out = 100 / divisor; }

KERNEL(128) read_neighbour(int32* out, int32 distance, bool wait) {
  __shared__ int32 numbers[128];
  numbers[ap::thread_id()] = ap::thread_id();
  if (wait) ap::barrier();
  const int32 other = ap::thread_id() + distance;
  out[ap::block_id() * 128 + ap::thread_id()] = other < 0 || other >= 128 ? other : numbers[other];
}

KERNEL(128) reuse_tile(int32* out, bool wait_before_reuse) {
  __shared__ int32 numbers[128];
  int32 sum = 0;
  for (int32 round = 0; round < 3; ++round) {
    numbers[ap::thread_id()] = round;
    ap::barrier();
    sum += numbers[127 - ap::thread_id()];
    if (wait_before_reuse) ap::barrier();
  }
  out[ap::thread_id()] = sum;
}

// Wrong for all

KERNEL(1) chain_blocks(int32* cells, int32 distance) {
  cells[1 + ap::block_id()] = cells[1 + ap::block_id() + distance];
}

KERNEL(128) two_barriers(int32* out) {
  if (ap::thread_id() < 64) {
    ap::barrier();
    out[0] = 1;
  } else {
    ap::barrier();
  }
}

KERNEL(64) shuffle_against_barrier(int32* out) {
  if (ap::thread_id() < 16) out[ap::thread_id()] = ap::exchange_word(1, 1);
  ap::barrier();
}

KERNEL(64) two_shuffles(int32* out) {
  if (ap::thread_id() % 2) {
    out[0] = ap::exchange_word(1, 1);
  } else {
    out[1] = ap::exchange_word(2, 1);
  }
}

KERNEL(64) spin(volatile int32* flag) {
  while (*flag != 0) {
  }
}

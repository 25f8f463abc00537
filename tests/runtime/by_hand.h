// Functions with faults that a param turns on, for what no generated source does. conftest.py has their signatures.

namespace fn_sum_rows {

enum Fault { none, drop_term, skip_row, unknown_kernel, overrun, overflow, refusal, bad_index };

#ifndef AOTPACK_HOST

extern "C" __global__ AP_BLOCK(64) void sum_rows(int64 first_block, const float* a, int64 stride, float* sums, int64 R,
                                                 int64 C) {
  const int64 i = (first_block + ap::block_id()) * 64 + ap::thread_id();
  if (i >= R) return;
  float sum = 0;
  for (int64 start = 0; start < C; start += 128) {
    float part = 0;
    for (int64 j = start; j < C && j < start + 128; ++j) part += a[i * stride + j];
    sum += part;
  }
  sums[i] = sum;
}

extern "C" __global__ AP_BLOCK(64) void copy_sums(int64 first_block, const float* sums, float* s, int64 R) {
  const int64 i = (first_block + ap::block_id()) * 64 + ap::thread_id();
  if (i < R) s[i] = sums[i];
}

#else

inline void check(aotpack::Call& call) {
  const int32 fault = call.param<int32>(0);
  if (fault == overflow) call.mul(call.size(0), 1ll << 62);
  if (fault == refusal) call.refuse("row {} of {} is read", -1, call.size(0));
  if (fault == bad_index) call.size(2);
}

inline void plan(aotpack::Call& call) {
  const int32 fault = call.param<int32>(0);
  const int64 R = call.size(0), C = call.size(1), blocks = (R + 64) / 64;
  float* const sums = call.scratch<float>(R);
  call.launch(fault == unknown_kernel ? "sum_columns" : "sum_rows", blocks, 64, call.tensor<const float>(0),
              call.stride(0, 0), sums, R, C - (fault == drop_term));
  call.launch("copy_sums", blocks, 64, sums, call.tensor<float>(1), R - (fault == skip_row) + (fault == overrun));
}

inline void cpu(aotpack::Call& call) {
  for (int64 i = 0; i < call.size(0); ++i) {
    const float* const row = call.tensor<const float>(0) + i * call.stride(0, 0);
    double sum = 0;
    for (int64 j = 0, C = call.size(1); j < C; ++j) sum += row[j];
    call.tensor<float>(1)[i] = float(sum);
  }
}

#endif

}  // namespace fn_sum_rows

// Where a and b are close, the GPU's two roundings are a large part of `gap`.
namespace fn_compare {

#ifndef AOTPACK_HOST

extern "C" __global__ AP_BLOCK(64) void compare(int64 first_block, const float* a, const float* b, float* gap,
                                                int32* rounded, int64* exact, int64 N, float gap_error,
                                                int32 rounded_error, int32 exact_error) {
  const int64 i = (first_block + ap::block_id()) * 64 + ap::thread_id();
  if (i >= N) return;
  gap[i] = a[i] * 3000.0f - b[i] * 3000.0f + gap_error;
  rounded[i] = int32(i) + rounded_error;
  exact[i] = (1ll << 60) + i + (i >= 5 ? exact_error : 0);
}

#else

inline void check(aotpack::Call&) {}

inline void plan(aotpack::Call& call) {
  call.launch("compare", (call.size(0) + 63) / 64, 64, call.tensor<const float>(0), call.tensor<const float>(1),
              call.tensor<float>(2), call.tensor<int32>(3), call.tensor<int64>(4), call.size(0), call.param<float>(0),
              call.param<int32>(1), call.param<int32>(2));
}

inline void cpu(aotpack::Call& call) {
  for (int64 i = 0; i < call.size(0); ++i) {
    call.tensor<float>(2)[i] = float(call.tensor<float>(0)[i] * 3000.0 - call.tensor<float>(1)[i] * 3000.0);
    call.tensor<int32>(3)[i] = int32(i);
    call.tensor<int64>(4)[i] = (1ll << 60) + i;
  }
}

#endif

}  // namespace fn_compare

// Asks for `spare_alarms` that it never raises, and then for one at each end of the table.
namespace fn_look_up {

#ifndef AOTPACK_HOST

extern "C" __global__ AP_BLOCK(64) void look_up(int64 first_block, const float* table, const int32* at, float* found,
                                                int64 M, int64 N, int* below, int* above) {
  const int64 i = (first_block + ap::block_id()) * 64 + ap::thread_id();
  if (i >= N) return;
  const bool inside = at[i] >= 0 && at[i] < M;
  found[i] = inside ? table[at[i]] : 0;
  if (!inside) *(at[i] < 0 ? below : above) = 1;
}

#else

struct Alarms {
  int *below, *above;
};

inline Alarms alarms(aotpack::Call& call) {
  static const char empty_texts[20000] = {};
  for (int spare = 0; spare < call.param<int32>(0); ++spare) call.alarm(empty_texts + spare);
  return {call.alarm("'table' is read below its start"), call.alarm("'table' is read past its end")};
}

inline void check(aotpack::Call&) {}

inline void plan(aotpack::Call& call) {
  const Alarms flags = alarms(call);
  call.launch("look_up", (call.size(1) + 63) / 64, 64, call.tensor<const float>(0), call.tensor<const int32>(1),
              call.tensor<float>(2), call.size(0), call.size(1), flags.below, flags.above);
}

inline void cpu(aotpack::Call& call) {
  const Alarms flags = alarms(call);
  for (int64 i = 0; i < call.size(1); ++i) {
    const int32 at = call.tensor<const int32>(1)[i];
    const bool inside = at >= 0 && at < call.size(0);
    call.tensor<float>(2)[i] = inside ? call.tensor<const float>(0)[at] : 0;
    if (!inside) *(at < 0 ? flags.below : flags.above) = 1;
  }
}

#endif

}  // namespace fn_look_up

// Kernels for test_intrinsics.py. nvcc takes this file too.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "dialect.h"

extern "C" __global__ void integers(long long* out, const unsigned* as, const unsigned* bs, const unsigned* cs) {
  const unsigned a = as[thread()], b = bs[thread()], c = cs[thread()];
  const unsigned long long wide = (unsigned long long)a << 32 | b;
  write_row<long long>(out, {__popc(a),
                             __popcll(wide),
                             __clz(a),
                             __clzll(wide),
                             __ffs(a),
                             __ffsll(wide),
                             __brev(a),
                             __mul24(a, b),
                             __umul24(a, b),
                             __mulhi(a, b),
                             __umulhi(a, b),
                             __mul64hi(wide, int(c)),
                             (long long)__umul64hi(wide, c),
                             __hadd(int(a), int(b)),
                             __urhadd(a, b),
                             __sad(a, b, c),
                             __funnelshift_l(a, b, c),
                             __funnelshift_rc(a, b, c % 64),
                             __byte_perm(a, b, c),
                             __dp4a(int(a), int(b), int(c)),
                             __dp4a(a, b, c),
                             __fns(a, b % 32, c % 5 + 1),
                             min(a, int(b)),
                             max(int(a), int(b)),
                             __ldcg(as + thread())});
}

struct Totals {
  int sum, least, greatest, difference;
  unsigned ones, parity, common, up, down;
  float real;
  double precise;
  unsigned long long wide;
  __half halves[3];
  __half2 pair;
};

extern "C" __global__ void atomics(Totals* totals, int* tickets, int* last, const int* in) {
  __shared__ int block_sum;
  if (threadIdx.x == 0) block_sum = 0;
  __syncthreads();
  const int value = in[thread()];
  atomicAdd_block(&block_sum, value);
  atomicMin(&totals->least, value);
  atomicMax_system(&totals->greatest, value);
  atomicSub(&totals->difference, value);
  atomicOr(&totals->ones, value & 0x7f);
  atomicXor(&totals->parity, value);
  atomicAnd(&totals->common, value | 0x70);
  atomicInc(&totals->up, 9);
  atomicDec(&totals->down, 9);
  atomicAdd(&totals->real, value / 4.f);
  atomicAdd(&totals->precise, value + 0x1p-30);
  atomicAdd(&totals->wide, 1ull << 33);
  atomicAdd(&totals->halves[thread() % 3], __float2half(1));
  atomicAdd(&totals->pair, __floats2half2_rn(1, -2));
  tickets[thread()] = atomicExch(last, thread());
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&totals->sum, block_sum);
}

extern "C" __global__ void halves(unsigned short* out, const __half* as, const __half* bs, const __half* cs) {
  const __half a = as[thread()], b = bs[thread()], c = cs[thread()];
  const __half2 pair = __hfma2(__halves2half2(a, c), __half2half2(b), make_half2(c, a));
  const float fine = __half2float(a) * 1.0003f;
  write_row(reinterpret_cast<__half*>(out),
            {a + b, a * b, -a, __hmax(a, b), __hfma(a, b, c), __high2half(pair),
             __low2half(__hsub2(make_half2(a, b), make_half2(c, c))), hfloor(a), __float2half_rn(fine),
             __float2half_rd(fine), __float2half_ru(fine), __float2half_rz(fine), __int2half_rn(__half2int_rz(a) / 2),
             __int2half_rn((a < b) + 2 * __hgeu(a, b) + 4 * (a != b)), __shfl_xor_sync(everyone, a, 1)});
}

extern "C" __global__ void bfloats(float* out, const float* as, const float* bs) {
  const __nv_bfloat16 a = __float2bfloat16(as[thread()]), b = __float2bfloat16_rz(bs[thread()]);
  const float2 pair = __bfloat1622float2(__hmul2(__halves2bfloat162(a, b), __bfloat162bfloat162(b)));
  write_row<float>(out, {a, b, a + b, __hfma(a, b, a), pair.x, pair.y});
}

extern "C" __global__ void volatile_halves(float* out, const float* in) {
  __shared__ __half room[32];
  volatile __half* const values = room;
  values[threadIdx.x] = __float2half(in[threadIdx.x]);
  __syncthreads();
  const __half mirrored = __half(values[31 - threadIdx.x]);
  out[threadIdx.x] = __half2float(mirrored);
}

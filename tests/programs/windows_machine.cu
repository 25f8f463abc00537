// What each pass makes of Windows' types.
#include <Windows.h>
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <new>
#include <string>

#if defined(__LP64__) || defined(_LP64) || defined(__linux__) || !defined(_WIN64)
#error not Windows
#endif
static_assert(sizeof(long) == 4 && sizeof(DWORD) == 4 && sizeof(wchar_t) == 2 && sizeof(long double) == 8);
static_assert(std::hardware_destructive_interference_size == 64 && __BIGGEST_ALIGNMENT__ == 16);

struct Mixed {
  char low : 3;
  int high : 9;
  long double real;
  wchar_t letter;
  LARGE_INTEGER large;
};

__global__ void add(Mixed mixed, DWORD a, LONG b, size_t c, int64_t d, long double e, double* sum) {
  *sum = mixed.low + mixed.high + mixed.real + mixed.letter + mixed.large.QuadPart + a + b + c + d + e;
}

int main() {
  double *on_device, sum = 0;
  cudaMalloc(&on_device, sizeof sum);
  add<<<1, 1>>>(Mixed{1, 20, 0.5L, 300, {.QuadPart = 5000000000}}, 4000, 50000, 600000, 7000000, 0.25L, on_device);
  cudaMemcpy(&sum, on_device, sizeof sum, cudaMemcpyDeviceToHost);
  printf("%.2f\n", sum);

  volatile long double four = std::stold("4");
  long double whole;
  printf("%Lg %Lg %Lg %Lg %Lg\n", sqrtl(four), powl(four, 3), hypotl(3, four), modfl(four + 0.5L, &whole), cosl(four - 4));
  float sine, cosine;
  sincosf(four, &sine, &cosine);  // these two bring in zig's libraries, whose long double is x87's
  printf("%g", hypotf(sine, cosine));
#define COMPARE(name) \
  if (fabs(name##l(four / 8) - name(double(four / 8))) > 1e-14) printf(" " #name);
  COMPARE(sin) COMPARE(cos) COMPARE(tan) COMPARE(atan) COMPARE(exp) COMPARE(exp2) COMPARE(log) COMPARE(log2)
  COMPARE(log10) COMPARE(ceil) COMPARE(floor) COMPARE(trunc) COMPARE(round) COMPARE(rint) COMPARE(lrint)
  printf(" %g %g %g %Lg\n", rsqrtf(4), sinpi(0.5), exp10f(2), expl(lgammal(four)));
}

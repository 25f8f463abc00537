// Times each kernel as nvcc compiles it here, and as aotpack did in libpackaged.so, by turns on one stream.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels.cu"
#include "packaged.h"

namespace {

constexpr int count = 1 << 26;  // floats in each array: far more than the cache holds
constexpr int rounds = 15, launches_a_round = 10;

packaged_context_t* context;
packaged_error_t error;
cudaStream_t stream;
float *out, *first, *second;

void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

void check(int status) {
  if (status != PACKAGED_STATUS_OK) fprintf(stderr, "%s\n", error.text), exit(1);
}

template <typename Launch>
double microseconds(const Launch& launch) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  launch();  // so that the GPU is busy while the others are queued
  check(cudaEventRecord(start, stream));
  for (int i = 0; i < launches_a_round; ++i) launch();
  check(cudaEventRecord(stop, stream)), check(cudaEventSynchronize(stop));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  check(cudaEventDestroy(start)), check(cudaEventDestroy(stop));
  return 1000.0 * milliseconds / launches_a_round;
}

template <typename Launch>
std::vector<float> result_of(const Launch& launch) {
  std::vector<float> result(count);
  check(cudaMemsetAsync(out, 0, count * sizeof(float), stream));
  launch();
  check(cudaStreamSynchronize(stream));
  check(cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost));
  return result;
}

// The mean difference, as a share of the mean magnitude.
double difference(const std::vector<float>& ours, const std::vector<float>& theirs) {
  double apart = 0, magnitude = 0;
  for (int i = 0; i < count; ++i) apart += std::fabs(ours[i] - theirs[i]), magnitude += std::fabs(theirs[i]);
  return apart / magnitude;
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

template <typename... Parameters, typename... Arguments>
void compare(const char* name, void (*kernel)(Parameters...), int packaged, dim3 grid, dim3 block, Arguments... given) {
  void* arguments[] = {&given...};
  const packaged_launch_t launch = {{grid.x, grid.y, 1}, {block.x, block.y, 1}, 0, stream, false};
  const auto theirs = [&] { kernel<<<grid, block, 0, stream>>>(given...), check(cudaGetLastError()); };
  const auto ours = [&] { check(packaged_kernel_launch(context, packaged, &launch, arguments, &error)); };
  const double apart = difference(result_of(ours), result_of(theirs));
  std::vector<double> their_times, our_times;
  for (int round = 0; round < rounds; ++round)
    their_times.push_back(microseconds(theirs)), our_times.push_back(microseconds(ours));
  const double their_time = median(their_times), our_time = median(our_times);
  printf("| %s | %.1f | %.1f | %+.1f%% | %.0e |\n", name, their_time, our_time, 100 * (our_time / their_time - 1),
         apart);
}

}  // namespace

#define COMPARE(kernel, ...) compare(#kernel, kernel, PACKAGED_KERNEL_##kernel, __VA_ARGS__)

int main() {
  check(packaged_context_open("cuda:0", &context, &error));
  check(cudaStreamCreate(&stream));
  std::mt19937 random;
  std::vector<float> values(count);
  for (float** array : {&out, &first, &second}) {
    for (float& value : values) value = std::generate_canonical<float, 24>(random);
    check(cudaMalloc(array, count * sizeof(float)));
    check(cudaMemcpy(*array, values.data(), count * sizeof(float), cudaMemcpyHostToDevice));
  }
  check(cudaDeviceSynchronize());

  printf("%s\n\n| Kernel | nvcc, us | aotpack, us | Time | Results differ by |\n|---|--:|--:|--:|--:|\n",
         packaged_context_describe(context));
  constexpr int bodies = 1 << 17;
  COMPARE(triad, count / 256, 256, out, first, second, 3.0f, count);
  COMPARE(transpose, {8192 / 32, 8192 / 32}, {32, 8}, out, first, 8192);
  COMPARE(mandelbrot, {4096 / 16, 4096 / 16}, {16, 16}, out, 4096, 1000);
  COMPARE(gravity, bodies / 256, 256, reinterpret_cast<float4*>(out), reinterpret_cast<float4*>(first), bodies);
  COMPARE(matmul, {2048 / 32, 2048 / 32}, {32, 32}, out, first, second, 2048);
  COMPARE(waves, (1 << 22) / 256, 256, out, first, 64);
  packaged_context_close(context);
}

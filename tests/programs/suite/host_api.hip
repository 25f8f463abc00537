// HIP's host API. The expected status codes and orderings are those that CUDA's runtime documents.
#include <hip/hip_runtime.h>
#include <string.h>

#include "cases.h"

__constant__ int table[4];
__device__ int shared_between_files = 5;

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void scale(int* values, int factor) { values[threadIdx.x] *= factor; }

static __global__ void mark(int* value) { *value = 1; }

__global__ void sum_table(int* sum) { *sum = table[0] + table[1] + table[2] + table[3]; }

struct Mixed {
  char small;
  double large;
};

template <typename T, int scale>
__global__ void mix(char offset, Mixed mixed, T* result) {
  extern __shared__ double parts[];
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  parts[thread] = offset + mixed.small + mixed.large;
  __syncthreads();
  if (thread == 0) result[blockIdx.z * gridDim.y + blockIdx.y] = scale * (parts[0] + parts[7]);
}

template <typename Function>
__global__ void apply(int* values, Function function) {
  values[threadIdx.x] = function(threadIdx.x);
}

static int* zeros(int count = 4) {
  int* values = nullptr;
  OK(hipMalloc(&values, count * sizeof(int)));
  OK(hipMemset(values, 0, count * sizeof(int)));
  OK(hipDeviceSynchronize());
  return values;
}

template <typename T>
static T fetch(const T* value) {
  T result;
  OK(hipMemcpy(&result, value, sizeof result, hipMemcpyDeviceToHost));
  return result;
}

static hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  return stream;
}

static hipEvent_t new_event() {
  hipEvent_t event;
  OK(hipEventCreate(&event));
  return event;
}

int mark_in_hip() {
  int* value = zeros();
  mark<<<1, 1>>>(value);
  return fetch(value);
}

CASE(launches_pass_structs_sizes_and_shared_memory) {
  float* results = reinterpret_cast<float*>(zeros(6));
  hipLaunchKernelGGL(HIP_KERNEL_NAME(mix<float, 3>), dim3(1, 2, 3), dim3(2, 2, 2), 8 * sizeof(double), 0, 1,
                     Mixed{2, 0.25}, results);
  OK(hipGetLastError());
  EXPECT_EQUAL(fetch(results + 5), 19.5);
}

CASE(kernels_are_launched_by_pointer_and_take_lambdas) {
  int* values = zeros();
  int step = 7;
  apply<<<1, 4>>>(values, [=] __device__(int index) { return index * step; });
  auto* const pointer = step > 0 ? add : scale;
  pointer<<<2, 2>>>(values, 1);
  void* arguments[] = {&values, &step};
  OK(hipLaunchKernel(scale, 1, 4, arguments));
  EXPECT_EQUAL(fetch(values + 3), 154);
}

CASE(the_last_error_outlives_successes_until_it_is_read) {
  int* values = zeros();
  add<<<1, 4096>>>(values, 1);
  add<<<1, 4>>>(values, 2);
  EXPECT_EQUAL(fetch(values), 2);
  EXPECT_EQUAL(hipPeekAtLastError(), 9);
  EXPECT_EQUAL(hipGetLastError(), 9);
  OK(hipGetLastError());
  add<<<0, 1>>>(values, 1);
  EXPECT(strcmp(hipGetErrorName(hipGetLastError()), "hipErrorInvalidConfiguration") == 0);
}

CASE(bad_calls_are_refused_with_their_codes) {
  int* values = zeros();
  int host[8] = {};
  void* huge = host;
  EXPECT_EQUAL(hipMalloc(&huge, size_t(1) << 60), hipErrorOutOfMemory);
  EXPECT_EQUAL(hipFree(host), hipErrorInvalidValue);
  EXPECT_EQUAL(hipSetDevice(99), hipErrorInvalidDevice);
  EXPECT_EQUAL(hipMemcpy(values, host, 4, hipMemcpyKind(7)), hipErrorInvalidMemcpyDirection);
  EXPECT_EQUAL(hipMemcpy2D(values, 4, host, 8, 8, 2, hipMemcpyHostToDevice), hipErrorInvalidPitchValue);
  EXPECT_EQUAL(hipMemcpyToSymbol(host, host, 4), hipErrorInvalidSymbol);
  EXPECT_EQUAL(hipMemcpyToSymbol(table, host, 8, 12), hipErrorInvalidValue);
  EXPECT_EQUAL(hipLaunchKernel(static_cast<const void*>(host), 1, 1, nullptr), hipErrorInvalidDeviceFunction);
  EXPECT_EQUAL(hipEventRecord(nullptr), hipErrorInvalidHandle);
  OK(hipFree(values));
  EXPECT_EQUAL(hipFree(values), hipErrorInvalidValue);
  OK(hipFree(nullptr));
}

CASE(symbols_are_written_read_and_addressed) {
  const int first[] = {1, 2, 3, 4}, last = 40;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), first, sizeof first));
  OK(hipMemcpyToSymbol(table, &last, sizeof last, 3 * sizeof(int)));
  void* sum = nullptr;
  size_t size = 0;
  OK(hipGetSymbolAddress(&sum, shared_between_files));
  OK(hipGetSymbolSize(&size, table));
  sum_table<<<1, 1>>>(static_cast<int*>(sum));
  int found = 0;
  OK(hipMemcpyFromSymbol(&found, shared_between_files, sizeof found));
  EXPECT_EQUAL(found, 46);
  EXPECT_EQUAL(size, 16);
}

CASE(a_reset_frees_memory_and_restores_variables) {
  int* values = zeros();
  int value = 9;
  OK(hipMemcpyToSymbol(shared_between_files, &value, sizeof value));
  OK(hipDeviceReset());
  OK(hipMemcpyFromSymbol(&value, shared_between_files, sizeof value));
  EXPECT_EQUAL(value, 5);
  EXPECT_EQUAL(hipFree(values), hipErrorInvalidValue);
  EXPECT_EQUAL(mark_in_hip(), 1);
}

CASE(pitched_copies_move_a_box_and_nothing_else) {
  unsigned char source[3][4][5], result[3][4][5];
  for (int index = 0; index < 60; ++index) (&source[0][0][0])[index] = index;
  hipPitchedPtr volume;
  OK(hipMalloc3D(&volume, make_hipExtent(5, 4, 3)));
  OK(hipMemset3D(volume, 99, make_hipExtent(5, 4, 3)));
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(source, 5, 5, 4);
  copy.srcPos = make_hipPos(2, 1, 0);
  copy.dstPtr = volume;
  copy.dstPos = make_hipPos(0, 2, 1);
  copy.extent = make_hipExtent(3, 2, 2);
  copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  OK(hipMemcpy2D(result, 5, volume.ptr, volume.pitch, 5, 12, hipMemcpyDefault));
  for (int z = 0; z < 3; ++z)
    for (int y = 0; y < 4; ++y)
      for (int x = 0; x < 5; ++x)
        EXPECT_EQUAL(result[z][y][x], z >= 1 && y >= 2 && x < 3 ? source[z - 1][y - 1][x + 2] : 99);
}

CASE(kernels_reach_managed_pinned_and_registered_memory) {
  alignas(4096) static int own[1024];
  int *managed, *pinned;
  OK(hipMallocManaged(&managed, 16));
  OK(hipHostMalloc(&pinned, 16, hipHostMallocMapped | hipHostMallocNonCoherent));
  OK(hipHostRegister(own, sizeof own, hipHostRegisterMapped));
  int* const places[] = {managed, pinned, own};
  for (int* host : places) {
    hipPointerAttribute_t about;
    OK(hipPointerGetAttributes(&about, host));
    EXPECT_EQUAL(about.type, host == managed ? hipMemoryTypeManaged : hipMemoryTypeHost);
    host[3] = 20;
    add<<<1, 4>>>(static_cast<int*>(about.devicePointer), 2);
    OK(hipDeviceSynchronize());
    EXPECT_EQUAL(host[3], 22);
  }
  OK(hipFree(managed));
  OK(hipHostFree(pinned));
  OK(hipHostUnregister(own));
  EXPECT_EQUAL(hipHostUnregister(own), hipErrorHostMemoryNotRegistered);
}

CASE(events_order_streams_and_host_functions_run_in_turn) {
  const hipStream_t first = new_stream(), second = new_stream();
  const hipEvent_t start = new_event(), added = new_event();
  int *values = zeros(), *result;
  OK(hipHostMalloc(&result, sizeof(int)));
  OK(hipEventRecord(start, first));
  add<<<1, 4, 0, first>>>(values, 3);
  OK(hipEventRecord(added, first));
  OK(hipStreamWaitEvent(second, added));
  scale<<<1, 4, 0, second>>>(values, 5);
  OK(hipMemcpyAsync(result, values, sizeof(int), hipMemcpyDeviceToHost, second));
  OK(hipLaunchHostFunc(second, [](void* data) { ++*static_cast<int*>(data); }, result));
  const hipError_t early = hipStreamQuery(second);
  EXPECT(early == hipSuccess || early == hipErrorNotReady);
  OK(hipGetLastError());
  OK(hipStreamSynchronize(second));
  EXPECT_EQUAL(*result, 16);
  float milliseconds = -1;
  OK(hipEventQuery(added));
  OK(hipEventElapsedTime(&milliseconds, start, added));
  EXPECT(milliseconds >= 0);
  OK(hipEventDestroy(start));
  OK(hipStreamDestroy(first));
}

CASE(the_per_thread_stream_needs_no_creating) {
  int* values = zeros();
  add<<<1, 4, 0, hipStreamPerThread>>>(values, 3);
  OK(hipGetLastError());
  OK(hipMemsetAsync(values + 1, 0, sizeof(int), hipStreamPerThread));
  OK(hipStreamSynchronize(hipStreamPerThread));
  EXPECT_EQUAL(fetch(values), 3);
  EXPECT_EQUAL(fetch(values + 1), 0);
  EXPECT_EQUAL(hipStreamDestroy(hipStreamPerThread), hipErrorInvalidHandle);
}

static hipKernelNodeParams node_for(void (*kernel)(int*, int), void** arguments) {
  hipKernelNodeParams launch = {};
  launch.func = reinterpret_cast<void*>(kernel);
  launch.blockDim = 4;
  launch.kernelParams = arguments;
  return launch;
}

CASE(a_graph_keeps_its_edges_and_its_own_arguments) {
  int *values = zeros(), number = 2;
  void* arguments[] = {&values, &number};
  const hipKernelNodeParams scaling = node_for(scale, arguments), adding = node_for(add, arguments);
  const hipMemsetParams fill = {values, 8, 1000, 4, 1, 2};  // elements 0 and 2
  hipGraph_t graph;
  hipGraphNode_t scaled, added, filled;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddKernelNode(&scaled, graph, nullptr, 0, &scaling));
  OK(hipGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
  number = 3;
  OK(hipGraphAddKernelNode(&added, graph, &filled, 1, &adding));
  OK(hipGraphAddDependencies(graph, &added, &scaled, 1));
  number = 10;
  hipGraphExec_t runnable, cyclic;
  OK(hipGraphInstantiate(&runnable, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(runnable, new_stream()));
  EXPECT_EQUAL(fetch(values + 2), 2006);
  OK(hipGraphExecKernelNodeSetParams(runnable, scaled, &scaling));
  OK(hipGraphAddDependencies(graph, &scaled, &filled, 1));
  EXPECT_EQUAL(hipGraphInstantiate(&cyclic, graph, nullptr, nullptr, 0), hipErrorInvalidValue);
  OK(hipGraphDestroy(graph));
  OK(hipGraphLaunch(runnable, new_stream()));
  OK(hipGraphLaunch(runnable, new_stream()));
  EXPECT_EQUAL(fetch(values + 1), ((6 + 3) * 10 + 3) * 10);
  OK(hipGraphExecDestroy(runnable));
}

CASE(a_capture_follows_forks_and_runs_nothing_itself) {
  const hipStream_t trunk = new_stream(), branch = new_stream();
  const hipEvent_t forked = new_event(), joined = new_event();
  int* values = zeros();
  const auto capture = [&](int factor) {
    OK(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
    add<<<1, 4, 0, trunk>>>(values, 1);
    OK(hipEventRecord(forked, trunk));
    OK(hipStreamWaitEvent(branch, forked));
    scale<<<1, 4, 0, branch>>>(values, factor);
    OK(hipEventRecord(joined, branch));
    OK(hipStreamWaitEvent(trunk, joined));
    OK(hipMemcpyAsync(values, values + 1, sizeof(int), hipMemcpyDeviceToDevice, trunk));
    hipGraph_t graph;
    OK(hipStreamEndCapture(trunk, &graph));
    return graph;
  };
  hipGraph_t graph = capture(3), clone;
  size_t count = 0;
  OK(hipGraphClone(&clone, graph));
  OK(hipGraphDestroy(graph));
  OK(hipGraphGetNodes(clone, nullptr, &count));
  EXPECT_EQUAL(count, 3);
  EXPECT_EQUAL(fetch(values), 0);
  hipGraphExec_t runnable;
  hipGraphNode_t bad_node;
  hipGraphExecUpdateResult result;
  OK(hipGraphInstantiateWithFlags(&runnable, clone, 0));
  OK(hipGraphLaunch(runnable, branch));
  OK(hipGraphExecUpdate(runnable, capture(5), &bad_node, &result));
  OK(hipGraphLaunch(runnable, trunk));
  EXPECT_EQUAL(fetch(values), 20);
}

CASE(a_capture_that_waits_or_leaves_a_branch_gives_no_graph) {
  const hipStream_t trunk = new_stream(), branch = new_stream();
  const hipEvent_t forked = new_event();
  int* values = zeros();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
  EXPECT_EQUAL(hipStreamSynchronize(trunk), hipErrorStreamCaptureUnsupported);
  EXPECT_EQUAL(hipStreamEndCapture(trunk, &graph), hipErrorStreamCaptureInvalidated);
  OK(hipStreamBeginCapture(trunk, hipStreamCaptureModeGlobal));
  OK(hipEventRecord(forked, trunk));
  OK(hipStreamWaitEvent(branch, forked));
  add<<<1, 4, 0, branch>>>(values, 1);
  EXPECT_EQUAL(hipStreamEndCapture(trunk, &graph), hipErrorStreamCaptureUnjoined);
  EXPECT(graph == nullptr);
  add<<<1, 4, 0, trunk>>>(values, 7);
  EXPECT_EQUAL(fetch(values), 7);
}

CASE(describe_devices) {
  int count = 0;
  OK(hipGetDeviceCount(&count));
  for (int device = 0; device < count; ++device) {
    hipDeviceProp_t properties;
    int wave = 0;
    OK(hipSetDevice(device));
    OK(hipGetDeviceProperties(&properties, device));
    OK(hipDeviceGetAttribute(&wave, hipDeviceAttributeWarpSize, device));
    EXPECT(properties.maxThreadsPerBlock == 1024 && properties.sharedMemPerBlock >= 48 << 10);
    EXPECT_EQUAL(mark_in_hip(), 1);
    printf("%.*s %d\n", int(strcspn(properties.gcnArchName, ":")), properties.gcnArchName, wave);
  }
}

CASE(print_what_null_handles_give) {
  int value = 0;
  printf("%d %d %d %d\n", hipMemcpy(&value, nullptr, 4, hipMemcpyDeviceToHost), hipMemset(nullptr, 0, 4),
         hipEventSynchronize(nullptr), hipStreamDestroy(nullptr));
}

static struct FreesAtExit {
  void* memory = nullptr;
  ~FreesAtExit() {
    if (memory) printf("freed at exit: %s\n", hipGetErrorName(hipFree(memory)));
  }
} frees_at_exit;

CASE(leave_memory_to_a_static_destructor) { OK(hipMalloc(&frees_at_exit.memory, 4)); }

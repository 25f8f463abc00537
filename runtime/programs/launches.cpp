// The API of aotpack/host/launches.h.
#include <algorithm>
#include <vector>

#include "program.h"
#include "work.h"

namespace aotpack::programs {
namespace {

// CUfunction_attribute, which HIP numbers alike.
enum KernelAttribute { most_threads, static_shared, constants, locals, registers, ptx, binary, dynamic_shared = 8 };

// A kernel's arguments, copied at the call: the caller's may be gone when a graph is launched.
class CopiedArguments {
 public:
  CopiedArguments(const Symbol& kernel, void* const* addresses) : parameters_(kernel.parameters) {
    for (const ParameterLayout& parameter : parameters_) {
      require(addresses && *addresses);
      bytes_.resize(parameter.offset + parameter.size);
      memcpy(bytes_.data() + parameter.offset, *addresses++, parameter.size);
    }
  }

  std::vector<void*> addresses() const {
    std::vector<void*> result;
    result.reserve(parameters_.count);
    for (const ParameterLayout& parameter : parameters_)
      result.push_back(const_cast<char*>(bytes_.data()) + parameter.offset);
    return result;
  }

 private:
  Span<const ParameterLayout> parameters_;
  std::vector<char> bytes_;
};

uint64 volume(dim3 size) { return static_cast<uint64>(size.x) * size.y * size.z; }

// The drivers' own codes for these faults vary, and HIP cuts some sizes short without one.
void check_sizes(const Card& card, dim3 grid, dim3 block) {
  const hipDeviceProp_t& limits = card.properties;
  const uint64 blocks[] = {grid.x, grid.y, grid.z}, threads[] = {block.x, block.y, block.z};
  for (int axis = 0; axis < 3; ++axis) {
    const bool fits = blocks[axis] <= static_cast<uint64>(limits.maxGridSize[axis]) &&
                      threads[axis] <= static_cast<uint64>(limits.maxThreadsDim[axis]) &&
                      (card.is_nvidia() || blocks[axis] * threads[axis] >> 32 == 0);
    require(blocks[axis] > 0 && threads[axis] > 0 && fits, hipErrorInvalidConfiguration);
  }
  require(volume(block) <= static_cast<uint64>(limits.maxThreadsPerBlock), hipErrorInvalidConfiguration);
}

int resident_blocks(const Current& current, void* kernel, int threads, size_t shared_bytes) {
  int blocks = 0;
  check(offered(current.driver.occupancy)(&blocks, kernel, threads, shared_bytes));
  return blocks;
}

void queue_launch(const Current& current, void* kernel, const hipKernelNodeParams& launch, bool cooperative,
                  hipStream_t stream, void** arguments) {
  const dim3 grid = launch.gridDim, block = launch.blockDim;
  const unsigned shared = launch.sharedMemBytes;
  const double threads = static_cast<double>(volume(grid)) * static_cast<double>(volume(block));
  check(current.context.pacer.make_room(current.context.device, stream, threads));
  if (!cooperative)
    return check(current.driver.launch(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                                       arguments, nullptr));
  const hipDeviceProp_t& properties = current.card.properties;
  require(properties.cooperativeLaunch, hipErrorNotSupported);
  const uint64 each = resident_blocks(current, kernel, static_cast<int>(volume(block)), shared);
  require(volume(grid) <= each * properties.multiProcessorCount, hipErrorCooperativeLaunchTooLarge);
  check(offered(current.driver.launch_cooperative)(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                                                   stream, arguments));
}

hipError_t launch_kernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                         hipStream_t stream, bool cooperative) {
  return api([&] {
    const unsigned shared = static_cast<unsigned>(shared_bytes);
    require(shared == shared_bytes);
    submit(stream, launch_work({const_cast<void*>(kernel), grid, block, shared, arguments, nullptr}, cooperative));
  });
}

// A kernel on this thread's card.
struct LoadedKernel {
  explicit LoadedKernel(const void* handle) : kernel(current.card.kernel(kernel_symbol(handle).name)) {}

  int attribute(KernelAttribute which) const {
    int value = 0;
    check(offered(current.driver.kernel_attribute)(&value, which, kernel));
    return value;
  }

  const Current current;
  void* const kernel;
};

// Launches nest where a kernel's argument is the result of a function that launches one.
struct Configurations {
  struct {
    dim3 grid, block;
    size_t shared_bytes = 0;
    hipStream_t stream = nullptr;
  } stack[16];
  size_t depth = 0;
};

thread_local Configurations configurations;

}  // namespace

Work launch_work(const hipKernelNodeParams& launch, bool cooperative) {
  require(!launch.extra, hipErrorNotSupported);
  check_sizes(chosen_card(), launch.gridDim, launch.blockDim);
  const Symbol& kernel = kernel_symbol(launch.func);
  return {hipGraphNodeTypeKernel,
          [launch, cooperative, name = kernel.name, arguments = CopiedArguments(kernel, launch.kernelParams)](
              const Current& current, hipStream_t stream) {
            queue_launch(current, current.card.kernel(name), launch, cooperative, stream, arguments.addresses().data());
          }};
}

}  // namespace aotpack::programs

using namespace aotpack::programs;

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
  auto& [stack, depth] = configurations;
  if (depth == std::size(stack)) return remember(hipErrorInvalidConfiguration);
  stack[depth++] = {grid, block, shared_bytes, stream};
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, hipStream_t* stream) {
  auto& [stack, depth] = configurations;
  if (depth == 0) {
    *grid = 0;  // the stub launches whatever we answer
    return remember(hipErrorMissingConfiguration);
  }
  const auto& top = stack[--depth];
  *grid = top.grid;
  *block = top.block;
  *shared_bytes = top.shared_bytes;
  *stream = top.stream;
  return hipSuccess;
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                           hipStream_t stream) {
  return launch_kernel(kernel, grid, block, arguments, shared_bytes, stream, false);
}

hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                                      hipStream_t stream) {
  return launch_kernel(kernel, grid, block, arguments, shared_bytes, stream, true);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  return api([&] {
    const LoadedKernel loaded(kernel);
    out(attributes).sharedSizeBytes = loaded.attribute(static_shared);
    attributes->constSizeBytes = loaded.attribute(constants);
    attributes->localSizeBytes = loaded.attribute(locals);
    attributes->maxThreadsPerBlock = loaded.attribute(most_threads);
    attributes->numRegs = loaded.attribute(registers);
    attributes->ptxVersion = loaded.attribute(ptx);
    attributes->binaryVersion = loaded.attribute(binary);
    attributes->maxDynamicSharedSizeBytes = loaded.attribute(dynamic_shared);
  });
}

hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value) {
  return api([&] {
    const LoadedKernel loaded(kernel);
    const Card& card = loaded.current.card;
    if (card.is_nvidia()) return check(offered(card.driver.cuda.set_kernel_attribute)(loaded.kernel, attribute, value));
    // On AMD a kernel may have all of a block's shared memory without asking.
    if (attribute != hipFuncAttributeMaxDynamicSharedMemorySize) return;
    require(value >= 0 &&
            static_cast<size_t>(value) + loaded.attribute(static_shared) <= card.properties.sharedMemPerBlock);
  });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block_size,
                                                        size_t shared_bytes) {
  return api([&] {
    require(block_size > 0);
    const LoadedKernel loaded(kernel);
    out(blocks) = resident_blocks(loaded.current, loaded.kernel, block_size, shared_bytes);
  });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, const void* kernel, size_t shared_bytes,
                                             int block_size_limit) {
  return api([&] {
    const LoadedKernel loaded(kernel);
    const hipDeviceProp_t& properties = loaded.current.card.properties;
    const int most = loaded.attribute(most_threads), wave = properties.warpSize;
    int best_threads = 0, best_blocks = 0;
    for (int threads = block_size_limit > 0 ? std::min(most, block_size_limit) : most; threads > 0;
         threads = (threads - 1) / wave * wave) {
      const int blocks = resident_blocks(loaded.current, loaded.kernel, threads, shared_bytes);
      if (blocks * threads <= best_blocks * best_threads) continue;
      best_threads = threads;
      best_blocks = blocks;
    }
    out(grid_size) = best_blocks * properties.multiProcessorCount;
    out(block_size) = best_threads;
  });
}

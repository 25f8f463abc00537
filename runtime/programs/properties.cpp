// A GPU's properties, from either driver into our one layout.
#include <limits.h>

#include <algorithm>
#include <type_traits>

#include "cards.h"

namespace aotpack::programs {
namespace {

void read_cuda_properties(const Device& device, hipDeviceProp_t& properties) {
  const CudaFunctions& cuda = device.driver.cuda;
  int handle = 0;
  check(cuda.get_device(&handle, device.gpu.index));
  const auto attribute = [&](int number) {
    int value = 0;
    return cuda.attribute(&value, number, handle) == 0 ? value : 0;  // an older driver doesn't know them all
  };
#define AOTPACK_ATTRIBUTE(number, hip, cuda, field) properties.field = attribute(number);
#include <aotpack/host/attributes.inc>
#undef AOTPACK_ATTRIBUTE
  properties.maxSharedMemoryPerMultiProcessor = properties.sharedMemPerMultiprocessor;
}

void read_hip_properties(const Device& device, hipDeviceProp_t& properties) {
  const HipFunctions& hip = device.driver.hip;
  alignas(16) char theirs[4096] = {};  // room for a layout that has grown
  check((hip.properties_r0600 ? hip.properties_r0600 : hip.properties)(theirs, device.gpu.index));
  // The offsets in HIP 5's layout, and in the one since HIP 6.
  const auto take = [&](auto& field, int original, int r0600) {
    memcpy(&field, theirs + (hip.properties_r0600 ? r0600 : original), sizeof field);
  };
  take(properties.sharedMemPerBlock, 264, 296);
  take(properties.regsPerBlock, 272, 304);
  take(properties.maxThreadsPerBlock, 280, 320);
  take(properties.maxThreadsDim, 284, 324);
  take(properties.maxGridSize, 296, 336);
  take(properties.clockRate, 308, 348);
  take(properties.memoryClockRate, 312, 608);
  take(properties.memoryBusWidth, 316, 612);
  take(properties.totalConstMem, 320, 352);
  take(properties.major, 328, 360);
  take(properties.minor, 332, 364);
  take(properties.l2CacheSize, 340, 616);
  take(properties.maxThreadsPerMultiProcessor, 344, 624);
  take(properties.computeMode, 348, 404);
  take(properties.concurrentKernels, 360, 576);
  take(properties.pciDomainID, 364, 592);
  take(properties.pciBusID, 368, 584);
  take(properties.pciDeviceID, 372, 588);
  take(properties.maxSharedMemoryPerMultiProcessor, 376, 1416);
  take(properties.isMultiGpuBoard, 384, 656);
  take(properties.canMapHostMemory, 388, 400);
  take(properties.cooperativeLaunch, 656, 688);
  take(properties.memPitch, 712, 312);
  take(properties.textureAlignment, 720, 368);
  take(properties.kernelExecTimeoutEnabled, 736, 392);
  take(properties.ECCEnabled, 740, 580);
  take(properties.managedMemory, 772, 652);
  take(properties.concurrentManagedAccess, 780, 676);
  take(properties.pageableMemoryAccess, 784, 672);

  for (int& blocks : properties.maxGridSize) blocks = std::min<unsigned>(blocks, INT_MAX);
  if (!device.driver.launch_cooperative) properties.cooperativeLaunch = 0;

  // HIP 5 has no field for these.
  properties.sharedMemPerBlockOptin = properties.sharedMemPerBlock;
  properties.sharedMemPerMultiprocessor = properties.maxSharedMemoryPerMultiProcessor;
  properties.regsPerMultiprocessor = properties.regsPerBlock;
  properties.maxBlocksPerMultiProcessor = properties.maxThreadsPerMultiProcessor / std::max(device.gpu.wave_size, 1);
  properties.deviceOverlap = properties.asyncEngineCount = properties.unifiedAddressing = 1;
  properties.streamPrioritiesSupported = Functions(device.driver).priority_range != nullptr;
}

}  // namespace

hipDeviceProp_t read_properties(const Device& device) {
  hipDeviceProp_t properties = {};
  (device.driver.dialect->vendor == Vendor::amd ? read_hip_properties : read_cuda_properties)(device, properties);
  const Gpu& gpu = device.gpu;
  copy_text(properties.name, gpu.name);
  copy_text(properties.gcnArchName, gpu.target);
  properties.totalGlobalMem = gpu.memory;
  properties.warpSize = gpu.wave_size;
  properties.multiProcessorCount = gpu.multiprocessors;
  properties.integrated = gpu.integrated;
  properties.memoryPoolsSupported = 1;  // hipMallocAsync is ours
  return properties;
}

}  // namespace aotpack::programs

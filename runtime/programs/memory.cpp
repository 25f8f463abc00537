// The API of aotpack/host/memory.h.
#include "allocations.h"
#include "work.h"

using namespace aotpack::programs;

namespace {

constexpr size_t pitch_alignment = 512;  // the widest that either vendor uses

size_t product(size_t a, size_t b) {
  size_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result), hipErrorOutOfMemory);
  return result;
}

template <typename Allocate>
hipError_t allocate_as(Allocation::Kind kind, void** place, size_t bytes, Allocate allocate) {
  return api([&] {
    out(place) = nullptr;
    const Current current;
    if (bytes == 0) return;
    void* memory = nullptr;
    check(allocate(current, &memory));
    note_allocation({kind, memory, bytes, current.card.ordinal});
    *place = memory;
  });
}

void* mapped_address(const Current& current, void* host) {
  void* device = nullptr;
  check(offered(current.functions.map_host)(&device, host, 0));
  return device;
}

}  // namespace

hipError_t hipMalloc(void** memory, size_t bytes) {
  return allocate_as(Allocation::device, memory, bytes,
                     [&](const Current& current, void** place) { return current.driver.allocate(place, bytes); });
}

hipError_t hipMallocPitch(void** memory, size_t* pitch, size_t width, size_t height) {
  return api([&] {
    out(pitch) = product(width / pitch_alignment + (width % pitch_alignment != 0), pitch_alignment);
    check(hipMalloc(memory, product(*pitch, height)));
  });
}

hipError_t hipMalloc3D(hipPitchedPtr* memory, hipExtent extent) {
  return api([&] {
    out(memory) = {nullptr, 0, extent.width, extent.height};
    check(hipMallocPitch(&memory->ptr, &memory->pitch, extent.width, product(extent.height, extent.depth)));
  });
}

hipError_t hipMallocManaged(void** memory, size_t bytes, unsigned flags) {
  return allocate_as(Allocation::managed, memory, bytes, [&](const Current& current, void** place) {
    return offered(current.functions.allocate_managed)(place, bytes, flags);
  });
}

hipError_t hipFree(void* memory) {
  return api([&] {
    if (process_is_ending()) return;
    if (memory) return release_at(memory, {Allocation::device, Allocation::managed});
    chosen_card().open();  // hipFree(0) is the custom for starting a device
  });
}

hipError_t hipMallocAsync(void** memory, size_t bytes, hipStream_t stream) {
  return api([&] {
    refuse_during_capture(stream);
    check(hipMalloc(memory, bytes));
  });
}

hipError_t hipFreeAsync(void* memory, hipStream_t stream) {
  if (process_is_ending()) return hipSuccess;
  const hipError_t waited = hipStreamSynchronize(stream);
  return waited == hipSuccess ? hipFree(memory) : waited;
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return api([&] {
    size_t ignored = 0;
    check(offered(Current().functions.memory_info)(free ? free : &ignored, total ? total : &ignored));
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return api([&] {
    void* const address = const_cast<void*>(pointer);
    const std::optional<Allocation> allocation = allocation_holding(pointer);
    if (!allocation) {
      out(attributes) = {hipMemoryTypeUnregistered, hipInvalidDeviceId, nullptr, address, 0};
    } else if (allocation->kind == Allocation::device) {
      out(attributes) = {hipMemoryTypeDevice, allocation->card, address, nullptr, 0};
    } else if (allocation->kind == Allocation::managed) {
      out(attributes) = {hipMemoryTypeManaged, allocation->card, address, address, 1};
    } else {
      out(attributes) = {hipMemoryTypeHost, allocation->card, mapped_address(Current(), address), address, 0};
    }
  });
}

hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned flags) {
  return allocate_as(Allocation::pinned, memory, bytes, [&](const Current& current, void** place) {
    constexpr unsigned cuda_flags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined;
    return current.driver.allocate_pinned(place, bytes, current.card.is_nvidia() ? flags & cuda_flags : flags);
  });
}

hipError_t hipHostFree(void* memory) {
  return api([&] {
    if (memory && !process_is_ending()) release_at(memory, {Allocation::pinned});
  });
}

hipError_t hipHostRegister(void* memory, size_t bytes, unsigned flags) {
  return api([&] {
    require(memory && bytes > 0);
    require(!allocation_holding(memory), hipErrorHostMemoryAlreadyRegistered);
    const Current current;
    check(offered(current.functions.register_host)(memory, bytes, flags));
    note_allocation({Allocation::registered, memory, bytes, current.card.ordinal});
  });
}

hipError_t hipHostUnregister(void* memory) {
  return api([&] {
    if (!process_is_ending()) release_at(memory, {Allocation::registered}, hipErrorHostMemoryNotRegistered);
  });
}

hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned) {
  return api([&] { out(device) = mapped_address(Current(), host); });
}

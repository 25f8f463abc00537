// The API of aotpack/host/copies.h. Every copy is a 3-D one, and every fill a 2-D one.
#include <utility>

#include "allocations.h"
#include "program.h"
#include "work.h"

namespace aotpack::programs {
namespace {

bool is_cuda_device_memory(const Current& current, const void* address) {
  constexpr int memory_type = 2, device_memory = 2;  // CUpointer_attribute, CUmemorytype
  int type = 0;
  return offered(current.functions.cuda_pointer_attribute)(&type, memory_type, address) == 0 && type == device_memory;
}

void queue_plane(const Current& current, Copy copy, hipMemcpyKind kind, hipStream_t stream) {
  if (copy.to_pitch == copy.width && copy.from_pitch == copy.width) copy.width *= std::exchange(copy.rows, 1);
  const Driver& driver = current.driver;
  if (current.card.is_nvidia()) {
    copy.to_device = copy.rows > 1 && is_cuda_device_memory(current, copy.to);
    copy.from_device = copy.rows > 1 && is_cuda_device_memory(current, copy.from);
    check(driver.dialect->copy(driver, copy, stream));
  } else if (copy.rows == 1) {
    check(driver.hip.copy(copy.to, copy.from, copy.width, kind, stream));
  } else {
    check(driver.hip.copy_2d(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.width, copy.rows, kind, stream));
  }
}

char* address_in(const hipPitchedPtr& memory, const hipPos& corner, size_t plane) {
  return static_cast<char*>(memory.ptr) + ((corner.z + plane) * memory.ysize + corner.y) * memory.pitch + corner.x;
}

void check_box(const hipPitchedPtr& memory, const hipPos& corner, const hipExtent& extent) {
  require(memory.ptr != nullptr);
  if (extent.height > 1 || extent.depth > 1)
    require(corner.x + extent.width <= memory.pitch, hipErrorInvalidPitchValue);
  if (extent.depth > 1) require(corner.y + extent.height <= memory.ysize);
}

hipMemcpy3DParms plane_copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind) {
  hipMemcpy3DParms copy = {};
  copy.dstPtr = {to, to_pitch, width, height};
  copy.srcPtr = {const_cast<void*>(from), from_pitch, width, height};
  copy.extent = {width, height, 1};
  copy.kind = kind;
  return copy;
}

void queue_fill(const Current& current, hipMemsetParams fill, hipStream_t stream) {
  const Functions& functions = current.functions;
  if (fill.pitch == fill.width * fill.elementSize) fill.width *= std::exchange(fill.height, 1);
  const unsigned char byte = fill.value & 0xff;
  if (fill.elementSize == 1 && fill.height > 1)
    return check(offered(functions.fill_2d)(fill.dst, fill.pitch, byte, fill.width, fill.height, stream));
  for (size_t y = 0; y < fill.height; ++y) {
    void* const row = static_cast<char*>(fill.dst) + y * fill.pitch;
    check(fill.elementSize == 1   ? offered(current.driver.fill)(row, byte, fill.width, stream)
          : fill.elementSize == 2 ? offered(functions.fill_16)(row, fill.value & 0xffff, fill.width, stream)
                                  : offered(functions.fill_32)(row, fill.value, fill.width, stream));
  }
}

struct Variable {
  void* address;
  size_t bytes;
};

Variable find_variable(const void* symbol) {
  const char* const name = variable_name(symbol);
  const Current current;
  Variable variable = {};
  const auto find = offered(current.driver.find_variable);
  require(find(&variable.address, &variable.bytes, current.context.module, name) == 0, hipErrorInvalidSymbol);
  return variable;
}

void* part_of_variable(const void* symbol, size_t offset, size_t bytes) {
  const Variable variable = find_variable(symbol);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset);
  return static_cast<char*>(variable.address) + offset;
}

hipError_t then_wait(hipError_t queued, hipStream_t stream = nullptr) {
  return queued == hipSuccess ? hipStreamSynchronize(stream) : queued;
}

}  // namespace

Work copy_work(const hipMemcpy3DParms& copy) {
  require_gpu();
  require(static_cast<unsigned>(copy.kind) <= hipMemcpyDefault, hipErrorInvalidMemcpyDirection);
  require(!copy.srcArray && !copy.dstArray, hipErrorNotSupported);
  if (copy.extent.width == 0 || copy.extent.height == 0 || copy.extent.depth == 0)
    return no_work(hipGraphNodeTypeMemcpy);
  check_box(copy.srcPtr, copy.srcPos, copy.extent);
  check_box(copy.dstPtr, copy.dstPos, copy.extent);
  return {hipGraphNodeTypeMemcpy, [copy](const Current& current, hipStream_t stream) {
            Copy plane = {};
            plane.width = copy.extent.width;
            plane.rows = copy.extent.height;
            plane.to_pitch = copy.dstPtr.pitch;
            plane.from_pitch = copy.srcPtr.pitch;
            for (size_t z = 0; z < copy.extent.depth; ++z) {
              plane.to = address_in(copy.dstPtr, copy.dstPos, z);
              plane.from = address_in(copy.srcPtr, copy.srcPos, z);
              queue_plane(current, plane, copy.kind, stream);
            }
          }};
}

Work copy_work(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return copy_work(plane_copy(to, bytes, from, bytes, bytes, 1, kind));
}

Work fill_work(const hipMemsetParams& given) {
  require_gpu();
  hipMemsetParams fill = given;
  require(fill.elementSize == 1 || fill.elementSize == 2 || fill.elementSize == 4);
  if (fill.width == 0 || fill.height == 0) return no_work(hipGraphNodeTypeMemset);
  require(fill.dst && (fill.height == 1 || fill.width * fill.elementSize <= fill.pitch));
  if (fill.value == 0) fill.width *= std::exchange(fill.elementSize, 1);  // only bytes have a 2-D fill in HIP
  return {hipGraphNodeTypeMemset,
          [fill](const Current& current, hipStream_t stream) { queue_fill(current, fill, stream); }};
}

}  // namespace aotpack::programs

using namespace aotpack::programs;

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return api([&] { submit(stream, copy_work(to, from, bytes, kind)); });
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return then_wait(hipMemcpyAsync(to, from, bytes, kind, stream), stream);
}

hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return then_wait(hipMemcpyAsync(to, from, bytes, kind));
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return api([&] { submit(stream, copy_work(plane_copy(to, to_pitch, from, from_pitch, width, height, kind))); });
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                       hipMemcpyKind kind) {
  return then_wait(hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind));
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream) {
  return api([&] { submit(stream, copy_work(out(copy))); });
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* copy) { return then_wait(hipMemcpy3DAsync(copy)); }

hipError_t hipMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height, hipStream_t stream) {
  return api([&] { submit(stream, fill_work({to, pitch, static_cast<unsigned>(byte), 1, width, height})); });
}

hipError_t hipMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return then_wait(hipMemset2DAsync(to, pitch, byte, width, height));
}

hipError_t hipMemsetAsync(void* to, int byte, size_t bytes, hipStream_t stream) {
  return hipMemset2DAsync(to, bytes, byte, bytes, 1, stream);
}

// It waits only where the host could see the memory, as the vendors' own do.
hipError_t hipMemset(void* to, int byte, size_t bytes) {
  const std::optional<Allocation> allocation = allocation_holding(to);
  const hipError_t queued = hipMemsetAsync(to, byte, bytes);
  return allocation && allocation->kind == Allocation::device ? queued : then_wait(queued);
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return api([&] { submit(stream, fill_work({to, 0, static_cast<unsigned>(value), 4, count, 1})); });
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return then_wait(hipMemsetD32Async(to, value, count));
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int byte, hipExtent extent, hipStream_t stream) {
  return api([&] {
    for (size_t z = 0; z < extent.depth; ++z)
      check(hipMemset2DAsync(address_in(to, {}, z), to.pitch, byte, extent.width, extent.height, stream));
  });
}

hipError_t hipMemset3D(hipPitchedPtr to, int byte, hipExtent extent) {
  return then_wait(hipMemset3DAsync(to, byte, extent));
}

hipError_t hipGetSymbolAddress(void** address, const void* symbol) {
  return api([&] { out(address) = find_variable(symbol).address; });
}

hipError_t hipGetSymbolSize(size_t* bytes, const void* symbol) {
  return api([&] { out(bytes) = find_variable(symbol).bytes; });
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream) {
  return api([&] { submit(stream, copy_work(part_of_variable(symbol, offset, bytes), from, bytes, kind)); });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return then_wait(hipMemcpyToSymbolAsync(symbol, from, bytes, offset, kind));
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream) {
  return api([&] { submit(stream, copy_work(to, part_of_variable(symbol, offset, bytes), bytes, kind)); });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return then_wait(hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind));
}

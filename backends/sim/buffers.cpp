#include "buffers.h"

#include "api.h"
#include "queue.h"

namespace aotpack::sim {
namespace {

constexpr size_t guard_size = 1 << 20;
// Buffers are aligned to this and no further, which is all that HIP promises.
constexpr size_t alignment = 256;

Registry<Buffer> buffers;

size_t bytes_in_use(int device) {
  size_t total = 0;
  for (const Buffer* buffer = buffers.first; buffer; buffer = buffer->next)
    if (buffer->device == device && !buffer->pinned) total += buffer->bytes.size();
  return total;
}

void destroy(Buffer* buffer) {
  if (buffer->guarded.size()) unmap(buffer->guarded);
  free(buffer->poisoned);
  buffers.destroy(buffer);
}

Buffer* create(size_t size) {
  Buffer* buffer = buffers.create();
  if (!buffer) return nullptr;
  buffer->guarded = map_guarded((alignment + size + page_size - 1) / page_size * page_size, guard_size);
  if (buffer->guarded.size()) buffer->poisoned = static_cast<bool*>(calloc(buffer->guarded.size() / page_size, 1));
  if (!buffer->poisoned) {
    destroy(buffer);
    return nullptr;
  }
  buffer->bytes.begin = buffer->guarded.begin + guard_size + alignment;
  buffer->bytes.end = buffer->bytes.begin + size;
  return buffer;
}

Status allocate(void** pointer, size_t size, bool pinned) {
  if (!pointer) return fail(invalid_value, "the result pointer is null");
  *pointer = nullptr;
  if (size == 0) return success;
  const int device = this_thread()->device;
  const size_t available = device_memory_size - (pinned ? 0 : bytes_in_use(device));
  if (size > available)
    return fail(out_of_memory, "%llu bytes are needed, and %llu are free", Count(size), Count(available));
  Buffer* buffer = create(size);
  if (!buffer) return fail(out_of_memory, "the system refused %llu bytes", Count(size));
  buffer->device = device;
  buffer->pinned = pinned;
  if (pinned) prepare(*buffer, buffer->bytes);  // the host uses it behind our back
  *pointer = reinterpret_cast<void*>(buffer->bytes.begin);
  return success;
}

Status release(void* pointer, bool pinned) {
  if (!pointer) return success;
  Buffer* buffer = buffer_near(uintptr_t(pointer));
  if (!buffer || buffer->bytes.begin != uintptr_t(pointer) || buffer->pinned != pinned)
    return fail(invalid_value, "the pointer isn't from %s, or was freed already",
                pinned ? "hipHostMalloc" : "hipMalloc");
  finish_device(buffer->device);
  destroy(buffer);
  return success;
}

}  // namespace

Buffer* buffer_near(uintptr_t address) {
  Buffer* buffer = buffers.first;
  while (buffer && !buffer->guarded.holds(address, 1)) buffer = buffer->next;
  return buffer;
}

void prepare(Buffer& buffer, Range range) {
  for (uintptr_t page = range.begin / page_size * page_size; page < range.end; page += page_size) {
    bool& poisoned = buffer.poisoned[(page - buffer.guarded.begin) / page_size];
    if (!poisoned) memset(reinterpret_cast<void*>(page), poison_byte, page_size);
    poisoned = true;
  }
}

AOTPACK_SIM_EXPORT Status hipMalloc(void** pointer, size_t size) {
  return api_call(__func__, [&] { return allocate(pointer, size, false); });
}

AOTPACK_SIM_EXPORT Status hipHostMalloc(void** pointer, size_t size, unsigned /* flags */) {
  return api_call(__func__, [&] { return allocate(pointer, size, true); });
}

AOTPACK_SIM_EXPORT Status hipFree(void* pointer) {
  return api_call(__func__, [&] { return release(pointer, false); });
}

AOTPACK_SIM_EXPORT Status hipHostFree(void* pointer) {
  return api_call(__func__, [&] { return release(pointer, true); });
}

}  // namespace aotpack::sim

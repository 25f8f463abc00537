// Listing and choosing devices.

#include "api.h"
#include "buffers.h"
#include "settings.h"

namespace aotpack::sim {
namespace {

// Offsets in hipDeviceProp_t, which HIP 6 laid out afresh. The name comes first in both.
struct PropertyLayout {
  size_t size, total_memory, wave_size, max_grid, processors, target, integrated;
};
constexpr PropertyLayout hip5_layout{792, 256, 276, 296, 336, 396, 652};
constexpr PropertyLayout hip6_layout{1472, 288, 308, 336, 388, 1160, 396};

Status check_any_device() { return settings.device_count ? success : fail(no_device, "the stand-in lists no device"); }

Status check_device(int index) {
  if (0 <= index && index < settings.device_count) return success;
  return fail(invalid_device, "there is no device %d: the stand-in lists %d", index, settings.device_count);
}

Status give(int* result, int value) {
  if (!result) return fail(invalid_value, "the result pointer is null");
  *result = value;
  return success;
}

Status fill_properties(char* properties, int index, const PropertyLayout& layout) {
  if (!properties) return fail(invalid_value, "the result pointer is null");
  if (Status status = check_device(index)) return status;
  const Device& device = settings.devices[index];
  const auto put = [&](size_t offset, const auto& value) { memcpy(properties + offset, &value, sizeof value); };
  const int max_grid[3] = {int(settings.max_grid), 65536, 65536};

  memset(properties, 0, layout.size);
  strcpy(properties, "aotpack sim");
  strcpy(properties + layout.target, device.target);
  put(layout.total_memory, device_memory_size);
  put(layout.wave_size, device.wave_size);
  put(layout.max_grid, max_grid);
  // RDNA counts pairs of units. These are an RX 6700 XT, an MI210, and the graphics of a Ryzen 7000 and a Ryzen 5000.
  put(layout.processors, device.wave_size == 32 ? (device.integrated ? 1 : 20) : (device.integrated ? 8 : 104));
  put(layout.integrated, int(device.integrated && settings.version >= 602 && &layout == &hip6_layout));
  return success;
}

}  // namespace

AOTPACK_SIM_EXPORT Status hipInit(unsigned flags) {
  return api_call(__func__, [&] { return flags ? fail(invalid_value, "the flags must be 0") : check_any_device(); });
}

AOTPACK_SIM_EXPORT Status hipRuntimeGetVersion(int* version) {
  return api_call(__func__, [&] { return give(version, settings.version * 100000); });
}

AOTPACK_SIM_EXPORT Status hipGetDeviceCount(int* count) {
  return api_call(__func__, [&] {
    if (Status status = give(count, settings.device_count)) return status;
    return check_any_device();
  });
}

AOTPACK_SIM_EXPORT Status hipGetDevice(int* index) {
  return api_call(__func__, [&] { return give(index, this_thread()->device); });
}

AOTPACK_SIM_EXPORT Status hipSetDevice(int index) {
  return api_call(__func__, [&] {
    if (Status status = check_device(index)) return status;
    this_thread()->device = index;
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipGetDeviceProperties(char* properties, int index) {
  return api_call(__func__, [&] { return fill_properties(properties, index, hip5_layout); });
}

AOTPACK_SIM_EXPORT Status hipGetDevicePropertiesR0600(char* properties, int index) {
  return api_call(__func__, [&] { return fill_properties(properties, index, hip6_layout); });
}

}  // namespace aotpack::sim

// The API of aotpack/host/devices.h.
#include <cuda_runtime_api.h>
#include <limits.h>

#include <algorithm>

#include "allocations.h"
#include "cards.h"

using namespace aotpack::programs;

namespace {

hipDeviceProp_t properties_for_cuda_source(int ordinal) {
  const Card& card = card_at(ordinal);
  hipDeviceProp_t properties = card.properties;
  if (!card.is_nvidia()) {
    properties.warpSize = 32;
    properties.major = 7;
    properties.minor = 0;
  }
  return properties;
}

int attribute_of(const hipDeviceProp_t& properties, hipDeviceAttribute_t attribute) {
  switch (attribute) {
#define AOTPACK_ATTRIBUTE(number, hip, cuda, field) \
  case hip:                                         \
    return static_cast<int>(std::min<long long>(properties.field, INT_MAX));
#include <aotpack/host/attributes.inc>
#undef AOTPACK_ATTRIBUTE
  }
  throw hipErrorInvalidValue;
}

int driver_version() {
  int version = 0;
  check(offered(chosen_card().driver.version)(&version));
  return version;
}

}  // namespace

hipError_t hipInit(unsigned flags) {
  return api([&] {
    require(flags == 0);
    require_gpu();
  });
}

hipError_t hipDriverGetVersion(int* version) {
  return api([&] { out(version) = driver_version(); });
}

hipError_t hipRuntimeGetVersion(int* version) { return hipDriverGetVersion(version); }

hipError_t cudaDriverGetVersion(int* version) {
  return api([&] { out(version) = chosen_card().is_nvidia() ? driver_version() : CUDART_VERSION; });
}

hipError_t cudaRuntimeGetVersion(int* version) {
  return api([&] { out(version) = CUDART_VERSION; });
}

hipError_t hipGetDeviceCount(int* count) {
  return api([&] {
    out(count) = 0;
    *count = card_count();
  });
}

hipError_t hipGetDevice(int* device) {
  return api([&] { out(device) = chosen_card().ordinal; });
}

hipError_t hipSetDevice(int device) {
  return api([&] { choose_card(device); });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return api([&] { out(properties) = card_at(device).properties; });
}

hipError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return api([&] { out(properties) = properties_for_cuda_source(device); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return api([&] { out(value) = attribute_of(card_at(device).properties, attribute); });
}

hipError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api([&] { out(value) = attribute_of(properties_for_cuda_source(device), attribute); });
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return api([&] {
    require(name && size > 0);
    aotpack::copy_text({name, size}, card_at(device).properties.name);
  });
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
  return api([&] { check(offered(Current().functions.get_limit, hipErrorUnsupportedLimit)(&out(value), limit)); });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  return api([&] { check(offered(Current().functions.set_limit, hipErrorUnsupportedLimit)(limit, value)); });
}

hipError_t hipDeviceSynchronize() {
  return api([] {
    const Current current;
    current.check_finished(offered(current.functions.synchronize_device)());
  });
}

hipError_t hipDeviceReset() {
  return api([] {
    if (process_is_ending()) return;
    {
      const Current current;
      offered(current.functions.synchronize_device)();  // a reset may follow a fault
      release_all(current);
      current.card.witnesses.close(current.context.device);
    }
    chosen_card().close();
  });
}

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return api([&] {
    card_at(device);
    card_at(peer);
    out(can) = 0;
  });
}

hipError_t hipDeviceEnablePeerAccess(int, unsigned) { return remember(hipErrorPeerAccessUnsupported); }

hipError_t hipDeviceDisablePeerAccess(int) { return remember(hipErrorPeerAccessNotEnabled); }

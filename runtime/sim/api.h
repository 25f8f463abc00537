// What every exported function does on the way in, and the lists that let it check handles.
#pragma once

#include "../os/os.h"
#include "platform.h"
#include "settings.h"
#include "status.h"

namespace aotpack::sim {

struct Stream;

struct ThreadState {
  int device;  // HIP's current device is per thread
  Stream* own_streams[max_devices];
  Fault last_fault;
};

// One lock covers the whole stand-in.
inline os::Mutex api_mutex;

// Never null inside api_call.
ThreadState* this_thread();

// Initialises on first use, and injects the failure that the settings ask for.
Status begin_call(const char* function);
void end_call(const char* function, Status status);

template <typename Body>
Status api_call(const char* function, Body body) {
  const os::Lock lock(api_mutex);
  Status status = begin_call(function);
  if (status == success) status = body();
  end_call(function, status);
  return status;
}

template <typename T, typename Value>
Status give(T* result, Value value) {
  if (!result) return fail(invalid_value, "the result pointer is null");
  *result = T(value);
  return success;
}

// The live objects of one type. A real driver may crash on a stale handle; we look it up first.
template <typename T>
struct Registry {
  T* first;

  T* create() {
    T* object = static_cast<T*>(calloc(1, sizeof(T)));
    if (!object) return nullptr;
    object->next = first;
    return first = object;
  }

  bool has(const T* object) const {
    const T* live = first;
    while (live && live != object) live = live->next;
    return live != nullptr;
  }

  void destroy(T* object) {
    T** link = &first;
    while (*link != object) link = &(*link)->next;
    *link = object->next;
    free(object);
  }
};

}  // namespace aotpack::sim

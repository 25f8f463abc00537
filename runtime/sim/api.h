// What every exported function does on the way in, and the lists that let it check handles.
#pragma once

#include <setjmp.h>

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
inline jmp_buf end_of_call;

// Never null inside api_call.
ThreadState* this_thread();

Status api_call(const char* function, void (*body)(void*), void* closure);

// Succeeds unless `body` calls fail(), or the settings ask for a failure.
template <typename Body>
Status api_call(const char* function, Body body) {
  return api_call(function, [](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
}

template <typename T>
T* allocated(T* memory) {
  if (!memory) fail(hipErrorOutOfMemory, "the host is out of memory");
  return memory;
}

template <typename T>
T& result(T* pointer) {
  if (!pointer) fail(hipErrorInvalidValue, "the result pointer is null");
  return *pointer;
}

// The live objects of one type. A real driver may crash on a stale handle; we look it up first.
template <typename T>
struct Registry {
  const char* complaint;  // of a handle that isn't one of them
  T* first = nullptr;

  T* create() {
    T* object = static_cast<T*>(calloc(1, sizeof(T)));
    if (!object) return nullptr;
    object->next = first;
    return first = object;
  }

  void check(const T* object) const {
    const T* live = first;
    while (live && live != object) live = live->next;
    if (!live) fail(hipErrorInvalidHandle, "%s", complaint);
  }

  void destroy(T* object) {
    T** link = &first;
    while (*link != object) link = &(*link)->next;
    *link = object->next;
    free(object);
  }
};

}  // namespace aotpack::sim

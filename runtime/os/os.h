// What the runtime needs of the operating system. Paths and other strings are UTF-8.
#pragma once

#include "../base/text.h"

namespace aotpack::os {

#ifdef _WIN32
constexpr bool is_windows = true;
#else
constexpr bool is_windows = false;
#endif

// Empty where the variable isn't set.
Text environment(const char* name);

// The folder of the exe or library that holds this code, with a separator at its end. Empty where it's unknown.
Text module_folder();

// System32, likewise. On Linux it's empty, which leaves the search to the dynamic loader.
Text system_folder();

// A library stays loaded: GPU runtimes leave threads behind. Gives null and the reason on failure.
void* load_library(const char* path, Text& reason);
void* find_symbol(void* library, const char* name);

// Whether Windows is unloading libraries as the process ends. A GPU runtime is gone by then, or would wait for threads
// that are, so nothing may be released.
bool is_shutting_down();

// Aligned to 256 bytes, as a GPU's allocations are.
void* allocate(int64 bytes);
void release(void* memory);

enum class Stream { out, error };
void write(Stream stream, const Text& text);

// From a steady clock.
double seconds();

class Mutex {
 public:
  void lock();
  void unlock();

 private:
  friend class Condition;
  void* storage_[8] = {};  // zero bytes are an unlocked SRWLOCK or pthread_mutex_t
};

class Lock {
 public:
  explicit Lock(Mutex& mutex) : mutex_(mutex) { mutex.lock(); }
  Lock(const Lock&) = delete;
  ~Lock() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

class Condition {
 public:
  // May also return for no reason.
  void wait(Mutex& locked);
  void wake_all();

 private:
  void* storage_[8] = {};  // likewise a CONDITION_VARIABLE or pthread_cond_t
};

}  // namespace aotpack::os

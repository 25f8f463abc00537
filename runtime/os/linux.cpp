#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "os.h"

namespace aotpack::os {

Text environment(const char* name) {
  const char* const value = getenv(name);
  return format("{}", value ? value : "");
}

Text module_folder() {
  static const char anchor = 0;
  Dl_info info;
  void* map = nullptr;
  if (!dladdr1(&anchor, &info, &map, RTLD_DL_LINKMAP)) return {};
  const char* const name = static_cast<link_map*>(map)->l_name;  // empty for the exe
  char path[PATH_MAX];
  if (!realpath(*name ? name : "/proc/self/exe", path)) return {};
  return format("{}", Piece(path, strrchr(path, '/') + 1 - path));
}

Text system_folder() { return {}; }

void* load_library(const char* path, Text& reason) {
  if (void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) return library;
  const char* const message = dlerror();
  const char* const own = after(format("{}: ", path).c_str(), message);  // null where a dependency is at fault
  reason = format("{}", !own ? message : strstr(own, "No such file") ? "not found" : own);
  return nullptr;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

bool is_shutting_down() { return false; }

void* allocate(int64 bytes) {
  void* memory = nullptr;
  return posix_memalign(&memory, 256, bytes) == 0 ? memory : nullptr;
}

void release(void* memory) { free(memory); }

void write(Stream stream, const Text& text) {
  dprintf(stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO, "%s", text.c_str());
}

double seconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

static_assert(sizeof(pthread_mutex_t) <= sizeof(Mutex) && sizeof(pthread_cond_t) <= sizeof(Condition));

void Mutex::lock() { pthread_mutex_lock(reinterpret_cast<pthread_mutex_t*>(storage_)); }

void Mutex::unlock() { pthread_mutex_unlock(reinterpret_cast<pthread_mutex_t*>(storage_)); }

void Condition::wait(Mutex& locked) {
  pthread_cond_wait(reinterpret_cast<pthread_cond_t*>(storage_), reinterpret_cast<pthread_mutex_t*>(locked.storage_));
}

void Condition::wake_all() { pthread_cond_broadcast(reinterpret_cast<pthread_cond_t*>(storage_)); }

}  // namespace aotpack::os

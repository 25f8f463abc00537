// What glibc's start files and its static library would add to any binary, beyond ../../os/startup/linux.cpp.

extern "C" {

void* __dso_handle = &__dso_handle;

int __cxa_atexit(void (*function)(), void* argument, void* module);
int __cxa_at_quick_exit(void (*function)(), void* module);
void __cxa_finalize(void* module);
int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* module);
int __xstat(int layout, const char* path, void* status);
int __lxstat(int layout, const char* path, void* status);
int __fxstat(int layout, int file, void* status);
int __fxstatat(int layout, int folder, const char* path, void* status, int flags);

// A library's static destructors run when it's unloaded.
__attribute__((destructor)) static void finalize() { __cxa_finalize(__dso_handle); }

int atexit(void (*function)()) { return __cxa_atexit(function, nullptr, __dso_handle); }

int at_quick_exit(void (*function)()) { return __cxa_at_quick_exit(function, __dso_handle); }

int pthread_atfork(void (*prepare)(), void (*parent)(), void (*child)()) {
  return __register_atfork(prepare, parent, child, __dso_handle);
}

constexpr int stat_layout = 1;

int lstat(const char* path, void* status) { return __lxstat(stat_layout, path, status); }

int fstatat(int folder, const char* path, void* status, int flags) {
  return __fxstatat(stat_layout, folder, path, status, flags);
}

int stat64(const char* path, void* status) { return __xstat(stat_layout, path, status); }

int lstat64(const char* path, void* status) { return lstat(path, status); }

int fstat64(int file, void* status) { return __fxstat(stat_layout, file, status); }

}  // extern "C"

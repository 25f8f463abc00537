// Functions that glibc before 2.33 keeps in a static library, in terms of what its shared one exports.

extern "C" {

int __xstat(int layout, const char* path, void* status);
int __fxstat(int layout, int file, void* status);

constexpr int stat_layout = 1;

int stat(const char* path, void* status) { return __xstat(stat_layout, path, status); }

int fstat(int file, void* status) { return __fxstat(stat_layout, file, status); }

}  // extern "C"

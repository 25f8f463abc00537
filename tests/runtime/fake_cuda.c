// A libcuda.so.1 that insists on the primary context being current, and hands the work to the stand-in HIP library.
// PTX can't run here, so a module is loaded from the AMD code object at CODE_OBJECT instead.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int hipModuleLoadData(void**, const void*), hipModuleUnload(void*), hipModuleGetFunction(void**, void*, const char*);
int hipModuleLaunchKernel(void*, int, int, int, int, int, int, int, void*, void**, void**);
int hipMalloc(void**, size_t), hipFree(void*), hipMemcpyAsync(void*, const void*, size_t, int, void*);
int hipMemcpy(void*, const void*, size_t, int);
int hipHostMalloc(void**, size_t, unsigned), hipHostFree(void*);
int hipStreamCreateWithFlags(void**, unsigned), hipStreamSynchronize(void*), hipStreamDestroy(void*);

enum { invalid_context = 201, invalid_ptx = 218, not_supported = 801 };

static int primary_users;
static void* current;

#define IN_CONTEXT(call) return current == &primary_users && primary_users > 0 ? call : invalid_context

__attribute__((destructor)) static void check_nothing_is_left(void) {
  if ((current || primary_users) && !getenv("MAY_LEAK")) abort();
}

int cuInit(unsigned flags) { return flags; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int index) { return *device = 70 + index, 0; }
int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "Fake %d", device), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = 1 << 30, device != 70; }
int cuDevicePrimaryCtxRetain(void** context, int device) {
  return ++primary_users, *context = &primary_users, device != 70;
}
int cuDevicePrimaryCtxRelease_v2(int device) { return primary_users -= device == 70, 0; }
int cuCtxGetCurrent(void** context) { return *context = current, 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuGetErrorName(int code, const char** name) { return *name = NULL, 1; }
int cuGetErrorString(int code, const char** text) { return *text = NULL, 1; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = atoi(getenv("CAPABILITY"));
  const int values[100] = {[5] = 0x7fffffff, [10] = 32, [16] = 4, [75] = capability / 10, [76] = capability % 10};
  return *value = values[attribute], device != 70;
}

int cuModuleLoadData(void** module, const char* ptx) {
  static char code[1 << 20];
  if (!strstr(ptx, ".target sm_75")) return invalid_ptx;
  FILE* file = fopen(getenv("CODE_OBJECT"), "rb");
  if (!fread(code, 1, sizeof code, file) || fclose(file)) abort();
  IN_CONTEXT(hipModuleLoadData(module, code));
}

int cuLaunchKernel(void* kernel, int gx, int gy, int gz, int bx, int by, int bz, int shared, void* stream,
                   void** arguments, void** extra) {
  IN_CONTEXT(hipModuleLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra));
}

int cuModuleUnload(void* module) { IN_CONTEXT(hipModuleUnload(module)); }
int cuModuleGetFunction(void** kernel, void* module, const char* name) {
  IN_CONTEXT(hipModuleGetFunction(kernel, module, name));
}
int cuMemAlloc_v2(void** memory, size_t bytes) { IN_CONTEXT(hipMalloc(memory, bytes)); }
int cuMemFree_v2(void* memory) { IN_CONTEXT(hipFree(memory)); }
int cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) { IN_CONTEXT(hipHostMalloc(memory, bytes, flags)); }
int cuMemFreeHost(void* memory) { IN_CONTEXT(hipHostFree(memory)); }
int cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream) {
  IN_CONTEXT(hipMemcpyAsync(to, from, bytes, 4, stream));
}
int cuMemcpy(void* to, const void* from, size_t bytes) { IN_CONTEXT(hipMemcpy(to, from, bytes, 4)); }
int cuMemcpy2DAsync_v2(const void* copy, void* stream) { return not_supported; }
int cuStreamCreate(void** stream, unsigned flags) { IN_CONTEXT(hipStreamCreateWithFlags(stream, flags)); }
int cuStreamSynchronize(void* stream) { IN_CONTEXT(hipStreamSynchronize(stream)); }
int cuStreamDestroy_v2(void* stream) { IN_CONTEXT(hipStreamDestroy(stream)); }

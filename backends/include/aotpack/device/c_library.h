// The little of the C and C++ libraries, other than math, that device code may call. printf is each platform's own.
#pragma once

#include <assert.h>
#include <stddef.h>
#include <time.h>

#include "platform.h"

static AOTPACK_DEVICE_FN void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
static AOTPACK_DEVICE_FN void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

static AOTPACK_DEVICE_FN int abs(int x) { return x < 0 ? 0 - unsigned(x) : x; }
static AOTPACK_DEVICE_FN long long llabs(long long x) { return x < 0 ? 0ull - x : x; }
static AOTPACK_DEVICE_FN long labs(long x) { return llabs(x); }
static AOTPACK_DEVICE_FN long abs(long x) { return llabs(x); }
static AOTPACK_DEVICE_FN long long abs(long long x) { return llabs(x); }

static AOTPACK_DEVICE_FN clock_t clock() { return aotpack::device::cycles(); }
[[noreturn]] static AOTPACK_DEVICE_FN void abort() { aotpack::device::trap(); }

__device__ __forceinline__ void* operator new(size_t, void* place) noexcept { return place; }
__device__ __forceinline__ void* operator new[](size_t, void* place) noexcept { return place; }
__device__ __forceinline__ void operator delete(void*, void*) noexcept {}
__device__ __forceinline__ void operator delete[](void*, void*) noexcept {}

// A virtual destructor names this, though with no heap nothing calls it.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-new-delete"
__device__ __forceinline__ void operator delete(void*) noexcept { aotpack::device::trap(); }
__device__ __forceinline__ void operator delete(void*, size_t) noexcept { aotpack::device::trap(); }
#pragma clang diagnostic pop

namespace aotpack::device {

#if defined(AOTPACK_PASS_AMD) && !defined(AOTPACK_RETARGETED)
// AMD's driver prints only once a kernel has ended, and for one printf anywhere in a code object it waits for every
// launch. So only sim has the message.
[[noreturn]] AOTPACK_DEVICE_FN void fail_assertion(const char*, const char*, unsigned) { trap(); }
#else
[[noreturn]] AOTPACK_DEVICE_FN void fail_assertion(const char* condition, const char* file, unsigned line) {
  printf("%s:%u: block (%u, %u, %u), thread (%u, %u, %u): assertion `%s` failed\n", file, line, block_index(0),
         block_index(1), block_index(2), thread_index(0), thread_index(1), thread_index(2), condition);
  fence(system_scope);
  trap();
}
#endif

}  // namespace aotpack::device

// What each C library's assert calls.
#ifdef _WIN32
[[noreturn]] static AOTPACK_DEVICE_FN void _assert(const char* condition, const char* file, unsigned line) {
  aotpack::device::fail_assertion(condition, file, line);
}
[[noreturn]] static AOTPACK_DEVICE_FN void _wassert(const wchar_t*, const wchar_t*, unsigned line) {
  aotpack::device::fail_assertion("...", "line", line);  // a device prints no wide strings
}
#else
[[noreturn]] static AOTPACK_DEVICE_FN void __assert_fail(const char* condition, const char* file, unsigned line,
                                                         const char*) {
  aotpack::device::fail_assertion(condition, file, line);
}
#endif

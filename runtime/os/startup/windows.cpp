// What the compiler and MinGW's headers expect of a Windows binary, beyond msvcrt.dll.

#include <stdarg.h>
#include <stdio.h>

#include "stack_probe.cpp"

extern "C" {

int _fltused = 1;

void __main() {}  // main calls this to run static constructors, and there are none

int aotpack_no_dll_main(void*, unsigned long, void*) { return 1; }

static FILE* standard_stream(unsigned index) { return __iob_func() + index; }

// The headers reach stdin, stdout and stderr through this import, which only the newer C runtime has.
FILE* (*__imp___acrt_iob_func)(unsigned) = standard_stream;

// snprintf and vsnprintf call this. msvcrt's own neither ends a cut string nor tells its full length.
int __ms_vsnprintf(char* buffer, size_t size, const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = _vscprintf(format, again);
  va_end(again);
  if (size > 0) {
    _vsnprintf(buffer, size, format, arguments);
    buffer[size - 1] = 0;
  }
  return length;
}

}  // extern "C"

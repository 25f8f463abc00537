// What the C API of hand-written kernels forwards to. Like package.h, this includes no C header.
#pragma once

#include "../package.h"

namespace aotpack {

// The header's NAME_launch_t.
struct Launch {
  struct Dim3 {
    unsigned x, y, z;
  } grid, block;
  unsigned shared_bytes;
  void* stream;
  bool cooperative;
};

// A kernel or a device variable.
struct Symbol {
  const char* name;  // as its author knows it
  const char* in_code;
};

// Generated code defines these.
extern const Span<const Symbol> package_kernels;
extern const Span<const Symbol> package_variables;

namespace api {
int kernel_launch(Context* context, int kernel, const Launch* launch, void** arguments, ErrorText* error);
int kernel_occupancy(Context* context, int kernel, const Launch* launch, int* per_multiprocessor, int* resident,
                     ErrorText* error);
int variable_locate(Context* context, int variable, void** address, ErrorText* error);
int variable_write(Context* context, int variable, const void* from, ErrorText* error);
int variable_read(Context* context, int variable, void* to, ErrorText* error);
int memory_alloc(Context* context, uint64 bytes, void** memory, ErrorText* error);
void memory_free(Context* context, void* memory);
int memory_copy(Context* context, void* to, bool to_device, const void* from, bool from_device, uint64 bytes,
                ErrorText* error);
int memory_fill(Context* context, void* memory, unsigned char value, uint64 bytes, ErrorText* error);
int stream_create(Context* context, void** stream, ErrorText* error);
int stream_wait(Context* context, void* stream, ErrorText* error);
void stream_destroy(Context* context, void* stream);
}  // namespace api

}  // namespace aotpack

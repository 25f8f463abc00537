// The driver's functions that only whole programs need. Any may be null.
#pragma once

#include "../driver/driver.h"

namespace aotpack::programs {

struct Functions {
  explicit Functions(const Driver& driver);

  int (*synchronize_device)();
  int (*get_limit)(size_t* value, int limit);
  int (*set_limit)(int limit, size_t value);
  int (*memory_info)(size_t* free, size_t* total);
  int (*allocate_managed)(void** memory, size_t bytes, unsigned flags);
  int (*register_host)(void* memory, size_t bytes, unsigned flags);
  int (*unregister_host)(void* memory);
  int (*map_host)(void** device, void* host, unsigned flags);
  int (*fill_16)(void* memory, unsigned short value, size_t count, void* stream);
  int (*fill_32)(void* memory, int value, size_t count, void* stream);
  int (*fill_2d)(void* memory, size_t pitch, int byte, size_t width, size_t rows, void* stream);
  int (*create_priority_stream)(void** stream, unsigned flags, int priority);
  int (*priority_range)(int* least, int* greatest);
  int (*query_stream)(void* stream);
  int (*wait_for_event)(void* stream, void* event, unsigned flags);
  int (*add_callback)(void* stream, void (*callback)(void* stream, int status, void* data), void* data, unsigned flags);
  int (*synchronize_event)(void* event);
  int (*query_event)(void* event);
  int (*cuda_pointer_attribute)(void* value, int attribute, const void* pointer);
};

}  // namespace aotpack::programs

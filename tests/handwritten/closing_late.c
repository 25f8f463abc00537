// A DLL that lets go of all that it holds in a destructor, which Windows runs as the process ends.
#include "kernels.h"

static kernels_context_t* context;
static void *memory, *stream;

__declspec(dllexport) int start(void) {
  return kernels_context_open("sim", &context, NULL) || kernels_memory_alloc(context, 4, &memory, NULL) ||
         kernels_stream_create(context, &stream, NULL);
}

__attribute__((destructor)) __declspec(dllexport) void stop(void) {
  kernels_stream_destroy(context, stream);
  kernels_memory_free(context, memory);
  kernels_context_close(context);
  context = NULL;
}

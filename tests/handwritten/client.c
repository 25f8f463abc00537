// Launches kernels.cu as a C or C++ user would, and prints what comes back.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

static kernels_error_t error;

static void check(int status) {
  if (status == KERNELS_STATUS_OK) return;
  printf("%s\n", error.text);
  exit(1);
}

int main(void) {
  kernels_context_t* context;
  check(kernels_context_open("sim", &context, &error));
  void *memory, *copy, *address;
  double values[15];
  check(kernels_memory_alloc(context, sizeof values, &memory, &error));
  check(kernels_memory_alloc(context, sizeof values, &copy, &error));

  kernels_Settings_t settings;
  memset(&settings, 0, sizeof settings);
  settings.tag = 65, settings.count = -70000, settings.weights[1][0] = 3.25, settings.mode = kernels_Mode_less;
  settings.whole_or_real.real = 1.5f, settings.colour.w = 0.75f;
  kernels_Flags_t flags;
  memset(&flags, 0, sizeof flags);
  flags.after = 9;
  const kernels_Packed_t packed = {1, 2.5};
  const kernels_Empty_t empty = {{0}};
  const kernels_Single_t single = {6.5f};

  kernels_launch_t launch = {{1, 0, 0}, {1, 0, 0}, 0, NULL, false};
  check(kernels_stream_create(context, &launch.stream, &error));
  check(kernels_launch_unpack(context, &launch, true, settings, -3, packed, flags, empty, single, -5, 0x3000,
                              (double*)memory, &error));
  check(kernels_memory_copy(context, copy, memory, sizeof values, &error));  // which waits for the stream
  check(kernels_memory_download(context, values, copy, sizeof values, &error));
  check(kernels_stream_wait(context, launch.stream, &error));
  kernels_stream_destroy(context, launch.stream);
  for (int i = 0; i < 15; ++i) printf("%g ", values[i]);

  const float taps[3] = {1, 2, 3};
  float read[3];
  check(kernels_variable_locate(context, KERNELS_VARIABLE_image_taps, &address, &error));
  check(kernels_memory_upload(context, address, taps, sizeof taps, &error));
  check(kernels_memory_fill(context, address, 0, sizeof(float), &error));
  check(kernels_read_image_taps(context, read, &error));
  printf("\n%g %g %g\n", read[0], read[1], read[2]);

  printf("%d ", kernels_kernel_launch(context, 99, &launch, NULL, NULL));
  printf("%d ", kernels_launch_place(context, NULL, NULL, NULL));
  printf("%d\n", kernels_memory_upload(context, NULL, taps, sizeof taps, NULL));
  kernels_memory_free(context, memory);
  kernels_memory_free(context, copy);
  kernels_context_close(context);
  return 0;
}

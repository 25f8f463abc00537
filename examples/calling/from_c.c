// Lists the GPUs, opens the best one, and brightens a picture whose rows are padded.
#include <stdio.h>

#include "brighten.h"

static void print_gpus(void) {
  enum { capacity = 16 };
  brighten_gpu_t gpus[capacity];
  int32_t count = 0;
  brighten_list_gpus(gpus, capacity, &count, NULL);
  for (int i = 0; i < count && i < capacity; ++i)
    printf("%s %s: %s\n", gpus[i].device, gpus[i].name, gpus[i].usable ? "usable" : "not supported by this build");
}

int main(void) {
  const uint8_t in[2][8] = {{0, 10, 20}, {100, 150, 200}};
  uint8_t out[2][3];
  const int64_t shape[] = {2, 3}, padded[] = {8, 1};
  brighten_tensor_t src = brighten_host_tensor(in, BRIGHTEN_DTYPE_UINT8, 2, shape);
  brighten_tensor_t dst = brighten_host_tensor(out, BRIGHTEN_DTYPE_UINT8, 2, shape);
  src.strides = padded;

  print_gpus();
  brighten_context_t* context;
  brighten_error_t error;
  int status = brighten_context_open(NULL, &context, &error);
  if (status == BRIGHTEN_STATUS_OK) status = brighten_brighten(context, &src, 1.5f, &dst, &error);
  brighten_context_close(context);
  if (status != BRIGHTEN_STATUS_OK) {
    fprintf(stderr, "%s\n", error.text);
    return 1;
  }
  printf("%d %d %d\n", out[1][0], out[1][1], out[1][2]);
  return 0;
}

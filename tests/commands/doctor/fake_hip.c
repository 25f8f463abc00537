// A HIP runtime with one fault, chosen by $FAULT. Otherwise it lists two cards, and can run nothing on them.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has(const char* fault) { return getenv("FAULT") && strcmp(getenv("FAULT"), fault) == 0; }

int hipInit(unsigned flags) {
  if (has("crash")) raise(SIGKILL);  // leaves no core file
  if (has("hang")) sleep(60);
  return has("old driver") ? 35 : (int)flags;
}

int hipGetDeviceCount(int* count) {
  const char* const visible = getenv("HIP_VISIBLE_DEVICES") ?: getenv("CUDA_VISIBLE_DEVICES");
  *count = has("no gpu") ? 0 : !visible ? 2 : (strchr(visible, '0') != 0) + (strstr(visible, ",1") != 0);
  return *count ? 0 : 100;
}

int hipGetDeviceProperties(char* properties, int device) {
  strcpy(properties, device ? "Radeon RX 7900 XTX" : "Radeon RX 6700 XT");
  strcpy(properties + 396, has("unknown gpu") ? "gfx1999" : device ? "gfx1100" : "gfx1031");
  return 0;
}

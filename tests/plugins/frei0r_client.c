/* frei0r_client PLUGIN WIDTH HEIGHT PARAM IN OUT: a Windows host that filters one raw RGBA frame. */
#include <frei0r.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define CALL(name) ((__typeof__(&name))(void*)GetProcAddress(plugin, #name))

int main(int argc, char** argv) {
  const HMODULE plugin = argc == 7 ? LoadLibraryA(argv[1]) : NULL;
  if (!plugin || !CALL(f0r_init)()) return 2;
  const unsigned width = atoi(argv[2]), height = atoi(argv[3]), count = width * height;
  const f0r_instance_t effect = CALL(f0r_construct)(width, height);
  if (!effect) return 1;
  double param = atof(argv[4]);
  CALL(f0r_set_param_value)(effect, &param, 0);

  uint32_t* const pixels = malloc(8 * count);
  FILE *const in = fopen(argv[5], "rb"), *const out = fopen(argv[6], "wb");
  if (!pixels || !in || !out || fread(pixels, 4, count, in) != count) return 2;
  CALL(f0r_update)(effect, 0, pixels, pixels + count);
  CALL(f0r_destruct)(effect);
  CALL(f0r_deinit)();
  return fwrite(pixels + count, 4, count, out) == count && fclose(out) == 0 ? 0 : 2;
}

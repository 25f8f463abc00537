// windows_client DEVICE CODE_OBJECT KERNEL BLOCKS THREADS ARGUMENT...
// An argument is an integer, [N] for a buffer of N floats that are 1, or {N} for N zeros. Prints the error, or the last
// buffer's words.

#include <stdio.h>
#include <stdlib.h>

#include <vector>

extern "C" {
int hipSetDevice(int);
int hipModuleLoadData(void**, const void*);
int hipModuleGetFunction(void**, void*, const char*);
int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,
                          void**);
int hipMalloc(long long*, size_t);
int hipMemcpy(void*, const void*, size_t, int);
const char* hipGetErrorString(int);
}

static void check(int code) {
  if (code == 0) return;
  printf("%d: %s", code, hipGetErrorString(code));
  exit(1);
}

int main(int argc, char** argv) {
  std::vector<char> image(1 << 20);
  FILE* file = fopen(argv[2], "rb");
  if (!file || !fread(image.data(), 1, image.size(), file)) return 2;
  void *module, *function;
  check(hipSetDevice(atoi(argv[1])));
  check(hipModuleLoadData(&module, image.data()));
  check(hipModuleGetFunction(&function, module, argv[3]));

  std::vector<long long> values(argc);
  std::vector<void*> arguments;
  std::vector<unsigned> words;
  void* buffer = nullptr;
  for (int index = 6; index < argc; ++index) {
    arguments.push_back(&values[index]);
    values[index] = atoll(argv[index]);
    if (argv[index][0] != '[' && argv[index][0] != '{') continue;
    words.assign(atoi(argv[index] + 1), argv[index][0] == '[' ? 0x3f800000 : 0);
    check(hipMalloc(&values[index], words.size() * 4));
    buffer = reinterpret_cast<void*>(values[index]);
    check(hipMemcpy(buffer, words.data(), words.size() * 4, 1));
  }
  check(
      hipModuleLaunchKernel(function, atoi(argv[4]), 1, 1, atoi(argv[5]), 1, 1, 0, nullptr, arguments.data(), nullptr));
  check(hipMemcpy(words.data(), buffer, words.size() * 4, 2));
  for (unsigned word : words) printf("%u ", word);
}

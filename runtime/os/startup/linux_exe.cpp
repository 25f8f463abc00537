// The entry point of a Linux exe. A whole program has static constructors, which glibc before 2.34 leaves to us.

extern "C" {

using Constructor = void (*)(int argc, char** argv, char** environment);
extern const Constructor __init_array_start[], __init_array_end[];

int program_main(int argc, char** argv, char** environment) __asm__("main");
int __libc_start_main(decltype(program_main) main, int argc, char** argv, Constructor initialize, void (*finalize)(),
                      void (*finalize_loader)(), void* stack_end);

static void construct(int argc, char** argv, char** environment) {
  for (const Constructor* next = __init_array_start; next != __init_array_end; ++next) (*next)(argc, argv, environment);
}

__attribute__((used)) static void start(long* stack, void (*finalize_loader)()) __asm__("aotpack_start");
static void start(long* stack, void (*finalize_loader)()) {
  const int argc = static_cast<int>(stack[0]);
  __libc_start_main(program_main, argc, reinterpret_cast<char**>(stack + 1), construct, nullptr, finalize_loader,
                    stack);
}

// The System V ABI has argc and argv on the stack, and the loader's finaliser in rdx.
__attribute__((naked)) void _start() {
  __asm__(
      "xor %ebp, %ebp\n"
      "mov %rsp, %rdi\n"
      "mov %rdx, %rsi\n"
      "and $-16, %rsp\n"
      "call aotpack_start\n"
      "hlt\n");
}

}  // extern "C"

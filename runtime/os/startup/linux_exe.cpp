// The entry point of a Linux exe, as the System V ABI has it: argc and argv on the stack, the loader's finaliser in
// rdx.

extern "C" __attribute__((naked)) void _start() {
  __asm__(
      "xor %ebp, %ebp\n"
      "mov %rdx, %r9\n"
      "pop %rsi\n"
      "mov %rsp, %rdx\n"
      "and $-16, %rsp\n"
      "push %rax\n"
      "push %rsp\n"
      "xor %r8d, %r8d\n"  // no static destructors
      "xor %ecx, %ecx\n"  // and no constructors
      "lea main(%rip), %rdi\n"
      "call *__libc_start_main@GOTPCREL(%rip)\n"
      "hlt\n");
}

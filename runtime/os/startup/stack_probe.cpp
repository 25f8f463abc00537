// Windows grows a stack one guard page at a time, so a frame of rax bytes must touch its pages in order.
extern "C" __attribute__((naked)) void ___chkstk_ms() {
  __asm__(
      "  push %rcx\n"
      "  push %rax\n"
      "  lea 24(%rsp), %rcx\n"
      "1:\n"
      "  cmp $4096, %rax\n"
      "  jb 2f\n"
      "  sub $4096, %rcx\n"
      "  test %rcx, (%rcx)\n"
      "  sub $4096, %rax\n"
      "  jmp 1b\n"
      "2:\n"
      "  sub %rax, %rcx\n"
      "  test %rcx, (%rcx)\n"
      "  pop %rax\n"
      "  pop %rcx\n"
      "  ret\n");
}

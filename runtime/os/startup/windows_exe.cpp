// The entry point of a Windows exe. main gets no arguments: it reads them as UTF-16, with GetCommandLineW.

#include <stdlib.h>

extern "C" {

int program_main(int argc, char** argv) __asm__("main");
void __set_app_type(int type);

void mainCRTStartup() {
  constexpr int console_application = 1;
  __set_app_type(console_application);
  char* no_arguments[] = {nullptr};
  exit(program_main(0, no_arguments));
}

}  // extern "C"

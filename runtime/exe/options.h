// The command line, with its names looked up in the package.
#pragma once

#include "../base/error.h"
#include "../base/list.h"

namespace aotpack {

struct Options {
  bool help = false;
  bool list = false;
  bool check = false;
  bool bench = false;
  bool fills_as_antares = false;
  int bits = 0;                  // of the pictures, or 0
  const char* device = nullptr;  // in `device_text`, which has it in lower case
  List<char> device_text;
  const Function* function = nullptr;

  // These follow the function's own lists.
  List<int64> sizes;          // -1 where none was given
  List<DType> types;          // likewise none
  List<const char*> tensors;  // an input's file or value, or an output's file; else null
  List<const char*> params;   // the text of each, or null
};

// A failure here is wrong usage.
bool parse_options(const Package& package, const List<const char*>& words, Options& options, Error& error);

Text usage(const char* program);

// "blur(src: T[H, W], amount: float32 = 1.5) -> dst: T[H, W]", with its types and typical sizes on further lines.
Text describe_function(const Function& function);

}  // namespace aotpack

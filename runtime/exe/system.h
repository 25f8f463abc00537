// What only the exe needs of the operating system.
#pragma once

#include "../base/error.h"
#include "../base/list.h"
#include "../os/os.h"

namespace aotpack::os {

// The words after the program's name. They may point into `storage`.
bool command_line(int argc, char** argv, Text& storage, List<const char*>& words);

// The caller frees `data` with os::release. On failure `reason` has the system's words.
bool read_file(const char* path, char*& data, int64& size, Text& reason);

// Leaves either all of the parts at `path`, or whatever was there before.
bool replace_file(const char* path, Span<const Bytes> parts, Text& reason);

}  // namespace aotpack::os

namespace aotpack {

template <typename... Arguments>
void print_line(const char* pattern, const Arguments&... arguments) {
  os::write(os::Stream::out, format("{}\n", format(pattern, arguments...)));
}

}  // namespace aotpack

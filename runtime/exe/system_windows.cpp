#include "../os/win32.h"
#include "system.h"

namespace aotpack::os {

using namespace win32;

namespace {

constexpr Dword generic_read = 0x80000000, generic_write = 0x40000000, share_all = 7;
constexpr Dword create_new = 1, open_existing = 3, normal_file = 0x80;

bool is_valid(Handle file) { return reinterpret_cast<int64>(file) != -1; }

bool fail(Text& reason) {
  reason = error_message(GetLastError());
  return false;
}

bool read_all(Handle file, char*& data, int64& size, Text& reason) {
  int64 expected = 0;
  if (!GetFileSizeEx(file, &expected)) return fail(reason);
  data = static_cast<char*>(allocate(expected + 1));
  if (!data) reason = format("its {} bytes don't fit in memory", expected);
  for (Dword count = 1; data && size < expected && count > 0; size += count)
    if (!ReadFile(file, data + size, chunk(expected - size), &count, nullptr)) return fail(reason);
  return data != nullptr;
}

// Unquotes one word in place, by the C runtime's rules, and moves past it.
const char* read_word(char*& next) {
  char* const word = next;
  char* end = word;
  bool quoted = false;
  while (*next && (quoted || (*next != ' ' && *next != '\t'))) {
    const size_t backslashes = strspn(next, "\\");
    next += backslashes;
    for (size_t i = *next == '"' ? backslashes / 2 : backslashes; i > 0; --i) *end++ = '\\';
    if (*next != '"') {
      if (backslashes == 0) *end++ = *next++;
    } else if (backslashes % 2 == 1 || (quoted && next[1] == '"')) {
      next += backslashes % 2 == 1 ? 1 : 2;
      *end++ = '"';
    } else {
      ++next;
      quoted = !quoted;
    }
  }
  if (*next) ++next;
  *end = 0;
  return word;
}

}  // namespace

// argv is in the ANSI code page, which can't hold every path.
bool command_line(int, char**, Text& storage, List<const char*>& words) {
  storage = narrow(GetCommandLineW());
  char* next = const_cast<char*>(storage.c_str());
  for (bool quoted = false; *next && (quoted || (*next != ' ' && *next != '\t')); ++next) quoted ^= *next == '"';
  while (*(next += strspn(next, " \t")))
    if (!words.push(read_word(next))) return false;
  return true;
}

bool read_file(const char* path, char*& data, int64& size, Text& reason) {
  data = nullptr;
  size = 0;
  const Wide wide(path);
  const Handle file = CreateFileW(wide, generic_read, share_all, nullptr, open_existing, normal_file, nullptr);
  if (!is_valid(file)) return fail(reason);
  const bool done = read_all(file, data, size, reason);
  CloseHandle(file);
  return done;
}

bool replace_file(const char* path, Span<const Bytes> parts, Text& reason) {
  constexpr Dword replace_existing = 1;
  const Wide target(path), draft(format("{}.{}.tmp", path, static_cast<int64>(GetCurrentProcessId())).c_str());
  const Handle file = CreateFileW(draft, generic_write, 0, nullptr, create_new, normal_file, nullptr);
  if (!is_valid(file)) return fail(reason);
  bool done = true;
  for (const Bytes& part : parts) done = done && (write_all(file, part.items, part.count) || fail(reason));
  CloseHandle(file);
  done = done && (MoveFileExW(draft, target, replace_existing) || fail(reason));
  if (!done) DeleteFileW(draft);
  return done;
}

}  // namespace aotpack::os

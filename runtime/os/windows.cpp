#include <malloc.h>

#include "os.h"
#include "win32.h"

namespace aotpack::win32 {

constexpr unsigned utf8_page = 65001;

Wide::Wide(const char* text) {
  const int size = MultiByteToWideChar(utf8_page, 0, text, -1, nullptr, 0);
  if (units_.resize(size)) MultiByteToWideChar(utf8_page, 0, text, -1, units_.begin(), size);
}

Text narrow(const wchar_t* text) {
  const int size = WideCharToMultiByte(utf8_page, 0, text, -1, nullptr, 0, nullptr, nullptr);
  List<char> bytes;
  if (!bytes.resize(size + 1)) return {};
  WideCharToMultiByte(utf8_page, 0, text, -1, bytes.begin(), size, nullptr, nullptr);
  return format("{}", bytes.begin());
}

Text error_message(Dword code) {
  constexpr Dword from_system = 0x1000, ignore_inserts = 0x200, one_line = 0xff;
  wchar_t message[256];
  Dword length = FormatMessageW(from_system | ignore_inserts | one_line, nullptr, code, 0, message, 256, nullptr);
  while (length > 0 && (message[length - 1] <= L' ' || message[length - 1] == L'.')) --length;
  message[length] = 0;
  return format("{} (Windows error {})", length ? narrow(message) : format("failed"), static_cast<int64>(code));
}

bool write_all(Handle file, const void* data, int64 size) {
  Dword written = 0;
  for (int64 done = 0; done < size; done += written)
    if (!WriteFile(file, static_cast<const char*>(data) + done, chunk(size - done), &written, nullptr)) return false;
  return true;
}

}  // namespace aotpack::win32

namespace aotpack::os {

using namespace win32;

namespace {

// `fill` gives the length that it wrote. No path or variable is longer than this buffer.
template <typename Fill>
Text read_string(Fill fill) {
  constexpr Dword size = 32768;
  List<wchar_t> buffer;
  if (!buffer.resize(size)) return {};
  const Dword length = fill(buffer.begin(), size);
  return length == 0 || length >= size ? Text() : narrow(buffer.begin());
}

}  // namespace

Text environment(const char* name) {
  return read_string([&](wchar_t* value, Dword size) { return GetEnvironmentVariableW(Wide(name), value, size); });
}

Text module_folder() {
  static const wchar_t anchor = 0;
  Handle module = nullptr;
  if (!GetModuleHandleExW(from_address | unchanged_count, &anchor, &module)) return {};
  const Text file = read_string([&](wchar_t* path, Dword size) { return GetModuleFileNameW(module, path, size); });
  const char* const separator = strrchr(file.c_str(), '\\');
  return separator ? format("{}", Piece(file.c_str(), separator + 1 - file.c_str())) : Text();
}

Text system_folder() {
  return format("{}\\", read_string([](wchar_t* path, Dword size) { return GetSystemDirectoryW(path, size); }));
}

void* load_library(const char* path, Text& reason) {
  constexpr Dword search_own_folder = 0x100, search_system32 = 0x800, no_dialogs = 0x8001;
  constexpr Dword no_such_file = 0xffffffff, module_not_found = 126;
  const Wide full_path(read_string([&](wchar_t* full, Dword size) {
                         return GetFullPathNameW(Wide(path), size, full, nullptr);
                       }).c_str());
  if (GetFileAttributesW(full_path) == no_such_file) {
    reason = format("not found");
    return nullptr;
  }
  Dword old_mode = 0;
  SetThreadErrorMode(no_dialogs, &old_mode);
  void* const library = LoadLibraryExW(full_path, nullptr, search_own_folder | search_system32);
  const Dword code = GetLastError();
  SetThreadErrorMode(old_mode, nullptr);
  if (!library) reason = code == module_not_found ? format("a DLL that it needs is missing") : error_message(code);
  return library;
}

void* find_symbol(void* library, const char* name) { return GetProcAddress(library, name); }

bool is_shutting_down() {
  static bool (*volatile ask)();  // threads that race to set it all store the same address
  if (Handle ntdll = nullptr; !ask && GetModuleHandleExW(unchanged_count, L"ntdll.dll", &ntdll))
    ask = reinterpret_cast<bool (*)()>(find_symbol(ntdll, "RtlDllShutdownInProgress"));
  return ask && ask();
}

void* allocate(int64 bytes) { return _aligned_malloc(bytes, 256); }

void release(void* memory) { _aligned_free(memory); }

void write(Stream stream, const Text& text) {
  const Handle file = GetStdHandle(static_cast<Dword>(stream == Stream::out ? -11 : -12));
  Dword ignored = 0;
  if (GetConsoleMode(file, &ignored)) {
    const Wide wide(text.c_str());
    WriteConsoleW(file, static_cast<const wchar_t*>(wide), wide.length(), &ignored, nullptr);
  } else {
    write_all(file, text.c_str(), text.length());
  }
}

double seconds() {
  int64 ticks = 0, rate = 1;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return static_cast<double>(ticks) / static_cast<double>(rate);
}

void Mutex::lock() { AcquireSRWLockExclusive(storage_); }

void Mutex::unlock() { ReleaseSRWLockExclusive(storage_); }

void Condition::wait(Mutex& locked) {
  constexpr Dword forever = 0xffffffff;
  SleepConditionVariableSRW(storage_, locked.storage_, forever, 0);
}

void Condition::wake_all() { WakeAllConditionVariable(storage_); }

}  // namespace aotpack::os

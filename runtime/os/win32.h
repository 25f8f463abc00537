// The few KERNEL32 functions that we use, for x64. Parsing windows.h would double the time of a build.
#pragma once

#include "../base/list.h"
#include "../base/text.h"

#define AOTPACK_WIN32 extern "C" __declspec(dllimport)

namespace aotpack::win32 {

using Dword = unsigned long;
using Handle = void*;

// GetModuleHandleExW's flags.
constexpr Dword pin_module = 1, unchanged_count = 2, from_address = 4;

AOTPACK_WIN32 Dword GetLastError();
AOTPACK_WIN32 Dword FormatMessageW(Dword flags, const void* source, Dword id, Dword language, wchar_t* text, Dword size,
                                   void* arguments);
AOTPACK_WIN32 int MultiByteToWideChar(unsigned page, Dword flags, const char* from, int length, wchar_t* to, int size);
AOTPACK_WIN32 int WideCharToMultiByte(unsigned page, Dword flags, const wchar_t* from, int length, char* to, int size,
                                      const char* fallback, int* used_fallback);
AOTPACK_WIN32 Dword GetEnvironmentVariableW(const wchar_t* name, wchar_t* value, Dword size);
AOTPACK_WIN32 unsigned GetSystemDirectoryW(wchar_t* path, unsigned size);
AOTPACK_WIN32 Dword GetFullPathNameW(const wchar_t* path, Dword size, wchar_t* full_path, wchar_t** file_name);
AOTPACK_WIN32 Dword GetFileAttributesW(const wchar_t* path);
AOTPACK_WIN32 int GetModuleHandleExW(Dword flags, const wchar_t* name_or_address, Handle* module);
AOTPACK_WIN32 Dword GetModuleFileNameW(Handle module, wchar_t* path, Dword size);
AOTPACK_WIN32 Handle LoadLibraryExW(const wchar_t* path, Handle reserved, Dword flags);
AOTPACK_WIN32 void* GetProcAddress(Handle module, const char* name);
AOTPACK_WIN32 int SetThreadErrorMode(Dword mode, Dword* old_mode);
AOTPACK_WIN32 void AcquireSRWLockExclusive(void* lock);
AOTPACK_WIN32 void ReleaseSRWLockExclusive(void* lock);
AOTPACK_WIN32 int SleepConditionVariableSRW(void* condition, void* lock, Dword milliseconds, Dword flags);
AOTPACK_WIN32 void WakeAllConditionVariable(void* condition);
AOTPACK_WIN32 Handle GetStdHandle(Dword which);
AOTPACK_WIN32 int GetConsoleMode(Handle console, Dword* mode);
AOTPACK_WIN32 int WriteConsoleW(Handle console, const void* text, Dword length, Dword* written, void* reserved);
AOTPACK_WIN32 int WriteFile(Handle file, const void* data, Dword size, Dword* written, void* overlapped);
AOTPACK_WIN32 int QueryPerformanceCounter(int64* ticks);
AOTPACK_WIN32 int QueryPerformanceFrequency(int64* ticks_per_second);

// Only main.exe uses these.
AOTPACK_WIN32 wchar_t* GetCommandLineW();
AOTPACK_WIN32 Dword GetCurrentProcessId();
AOTPACK_WIN32 Handle CreateFileW(const wchar_t* path, Dword access, Dword sharing, void* security, Dword disposition,
                                 Dword attributes, Handle model);
AOTPACK_WIN32 int GetFileSizeEx(Handle file, int64* size);
AOTPACK_WIN32 int ReadFile(Handle file, void* data, Dword size, Dword* read, void* overlapped);
AOTPACK_WIN32 int CloseHandle(Handle handle);
AOTPACK_WIN32 int MoveFileExW(const wchar_t* from, const wchar_t* to, Dword flags);
AOTPACK_WIN32 int DeleteFileW(const wchar_t* path);

// A UTF-16 string, which is empty if memory runs out.
class Wide {
 public:
  explicit Wide(const char* text);
  operator const wchar_t*() const { return units_.count() ? units_.begin() : L""; }
  Dword length() const { return units_.count() ? static_cast<Dword>(units_.count() - 1) : 0; }

 private:
  List<wchar_t> units_;
};

Text narrow(const wchar_t* text);
Text error_message(Dword code);

// How much to ask of one ReadFile or WriteFile.
inline Dword chunk(int64 left) { return static_cast<Dword>(left < (1 << 26) ? left : 1 << 26); }
bool write_all(Handle file, const void* data, int64 size);

}  // namespace aotpack::win32

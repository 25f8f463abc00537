#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system.h"

namespace aotpack::os {
namespace {

bool fail(Text& reason) {
  reason = format("{}", strerror(errno));
  return false;
}

bool write_all(int file, const void* data, int64 size) {
  for (int64 done = 0; done < size;) {
    const int64 written = ::write(file, static_cast<const char*>(data) + done, size - done);
    if (written < 0) return false;
    done += written;
  }
  return true;
}

bool read_all(int file, char*& data, int64& size, Text& reason) {
  char first;  // a folder opens and seeks, and only a read tells
  const int64 expected = pread(file, &first, 1, 0) < 0 ? -1 : lseek(file, 0, SEEK_END);
  if (expected < 0) return fail(reason);
  data = static_cast<char*>(allocate(expected + 1));
  if (!data) reason = format("its {} bytes don't fit in memory", expected);
  for (int64 count = 1; data && size < expected && count > 0; size += count) {
    count = pread(file, data + size, expected - size, size);
    if (count < 0) return fail(reason);
  }
  return data != nullptr;
}

}  // namespace

bool command_line(int argc, char** argv, Text&, List<const char*>& words) {
  for (int i = 1; i < argc; ++i)
    if (!words.push(argv[i])) return false;
  return true;
}

bool read_file(const char* path, char*& data, int64& size, Text& reason) {
  data = nullptr;
  size = 0;
  const int file = open(path, O_RDONLY);
  if (file < 0) return fail(reason);
  const bool done = read_all(file, data, size, reason);
  close(file);
  return done;
}

bool replace_file(const char* path, Span<const Bytes> parts, Text& reason) {
  char behind_links[PATH_MAX];
  if (realpath(path, behind_links)) path = behind_links;
  const Text draft = format("{}.{}.tmp", path, getpid());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (file < 0) return fail(reason);
  // An old glibc has no symbol for stat.
  if (struct stat old; syscall(SYS_stat, path, &old) == 0) fchmod(file, old.st_mode & 0777);
  bool done = true;
  for (const Bytes& part : parts) done = done && (write_all(file, part.items, part.count) || fail(reason));
  if (close(file) != 0 && done) done = fail(reason);
  done = done && (rename(draft.c_str(), path) == 0 || fail(reason));
  if (!done) unlink(draft.c_str());
  return done;
}

}  // namespace aotpack::os

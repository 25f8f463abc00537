#include "driver.h"

#include "os.h"

namespace aotpack {

void* Resolver::find(const char* name) const { return os::find_symbol(library_, name); }

bool start_driver(const Dialect& dialect, void* library, Driver& driver, int& gpu_count, Text& reason) {
  constexpr int no_device = 100;
  driver = {};
  driver.dialect = &dialect;
  driver.library = library;
  if (const char* const missing = dialect.resolve(driver, library)) {
    reason = format("it lacks the function {}", missing);
    return false;
  }
  gpu_count = 0;
  int code = driver.init(0);
  if (code == 0) code = driver.device_count(&gpu_count);
  if (code == 0 && gpu_count > 0) return true;
  reason = format("{} {}", dialect.version(driver), code == 0 || code == no_device ? "lists no GPU" : "did not start");
  if (code != 0) reason.add(": {}", dialect.explain(driver, code));
  return false;
}

bool Driver::report(int code, const Text& action, Error& error) const {
  constexpr int out_of_memory = 2;
  const Status status = code == out_of_memory ? Status::out_of_memory : Status::device_fault;
  return error.fail(status, "cannot {}: {}", action, dialect->explain(*this, code));
}

Text error_words(int code, const char* name, const char* details) {
  Text words = name ? format("{} ({})", name, code) : format("error {}", code);
  if (details && !(name && equal(name, details))) words.add(": {}", details);
  return words;
}

}  // namespace aotpack

#include "driver.h"

namespace aotpack {
namespace {

// An illegal address, a timeout, an assertion and a failed launch: what running work ends with.
bool is_fault(int code) { return code == 700 || code == 702 || code == 710 || code == 719; }

// A fault can have any code, so a runtime that once listed GPUs and now fails is taken to have had one.
os::Mutex mutex;
void* last_started[2];  // by vendor

}  // namespace

bool start_driver(const Dialect& dialect, void* library, Driver& driver, int& gpu_count, Error& error) {
  constexpr int no_device = 100;
  driver = {};
  driver.dialect = &dialect;
  driver.library = library;
  Resolver exports = {library};
  dialect.resolve(driver, exports);
  if (exports.missing) return error.fail(Status::no_device, "it lacks the function {}", exports.missing);
  gpu_count = 0;
  int code = driver.init(0);
  if (code == 0) code = driver.device_count(&gpu_count);

  const os::Lock lock(mutex);
  void*& started = last_started[dialect.vendor == Vendor::amd ? 0 : 1];
  if (code == 0 && gpu_count > 0) {
    started = library;
    return true;
  }
  const bool is_empty = code == 0 || code == no_device;
  error.fail(is_fault(code) || (!is_empty && started == library) ? Status::device_fault : Status::no_device, "{} {}",
             dialect.version(driver), is_empty ? "lists no GPU" : "did not start");
  if (code != 0) error.text.add(": {}", dialect.explain(driver, code));
  return false;
}

bool Driver::report(int code, const Text& action, Error& error) const {
  constexpr int out_of_memory = 2;
  const Status status = code == out_of_memory ? Status::out_of_memory : Status::device_fault;
  return error.fail(status, "cannot {}: {}{}", action, dialect->explain(*this, code),
                    is_fault(code) ? format("\n  {}", after_a_fault) : Text());
}

Text error_words(int code, const char* name, const char* details) {
  Text words = name ? format("{} ({})", name, code) : format("error {}", code);
  if (details && !(name && equal(name, details))) words.add(": {}", details);
  return words;
}

}  // namespace aotpack

#include "cards.h"

#include <stdlib.h>

#include <atomic>
#include <vector>

#include "program.h"

#ifdef _WIN32
#include "../os/win32.h"
#endif

namespace aotpack::programs {
namespace {

thread_local int chosen_ordinal = 0;
std::atomic<bool> exiting;

Context* open_device(const char* name) {
  Error error;
  if (Context* const context = open_context(this_program.package, embedded_bundle(), name, error)) return context;
  const hipError_t code = error.status == Status::out_of_memory  ? hipErrorOutOfMemory
                          : error.status == Status::bad_package  ? hipErrorInvalidImage
                          : error.status == Status::device_fault ? hipErrorNotInitialized
                                                                 : hipErrorNoDevice;
  explain_start_failure(code, error.text.c_str());
  throw code;
}

bool user_named_one_device() {
  const Text name = os::environment("AOTPACK_DEVICE");
  return strchr(name.c_str(), ':') || equal(name.c_str(), "sim");
}

// The driver keeps pointers to our kernels and callbacks. On Linux, the linker has marked the library.
void stay_loaded() {
#ifdef _WIN32
  win32::Handle module = nullptr;
  win32::GetModuleHandleExW(win32::pin_module | win32::from_address, reinterpret_cast<const wchar_t*>(&this_program),
                            &module);
#endif
}

struct Cards {
  Cards() {
    stay_loaded();
    failure = api([this] { find(); });
    // Registered after the driver's own handlers, so it runs before them.
    atexit([] { exiting = true; });
  }

  void find() {
    Context* const best = open_device(nullptr);
    if (!best->device.is_gpu()) {
      close_context(best);
      explain_start_failure(hipErrorNoDevice, "a program's kernels don't run on the device 'cpu'\n  use sim instead");
      throw hipErrorNoDevice;
    }
    all.push_back(new Card(0, best->device, best));
    if (user_named_one_device()) return;

    Device other = {best->device.driver, {}, nullptr, false};
    const Dialect& dialect = *other.driver.dialect;
    int count = 0;
    check(other.driver.device_count(&count));
    for (int index = 0; index < count; ++index) {
      other.gpu = {};
      other.gpu.index = index;
      if (index == best->device.gpu.index || dialect.describe(other.driver, other.gpu) != 0) continue;
      if (find_code(best->codes, dialect.vendor, other.gpu.target))
        all.push_back(new Card(static_cast<int>(all.size()), other, nullptr));
    }
  }

  std::vector<Card*> all;
  hipError_t failure;
};

const std::vector<Card*>& cards() {
  require(!process_is_ending(), hipErrorDeinitialized);
  const Cards& found = lasting<Cards>();
  check(found.failure);
  return found.all;
}

}  // namespace

Card::Card(int ordinal, const Device& device, Context* context)
    : ordinal(ordinal),
      driver(device.driver),
      functions{driver},
      properties(read_properties(device)),
      index_(device.gpu.index),
      context_(context) {
  if (context) start();
}

void Card::start() {
  Error left_to_the_first_call;
  const DeviceScope scope(context_->device, left_to_the_first_call);
  if (!left_to_the_first_call.failed()) witnesses.open(context_->device);
}

const Context& Card::open() {
  const std::lock_guard lock(mutex_);
  if (context_) return *context_;
  Context* const context =
      open_device(user_named_one_device() ? nullptr : format("{}:{}", driver.dialect->prefix, index_).c_str());
  if (context->device.driver.library != driver.library) {  // handles can't pass from one runtime to another
    close_context(context);
    throw hipErrorInvalidDevice;
  }
  context_ = context;
  start();
  return *context;
}

void Card::close() {
  const std::lock_guard lock(mutex_);
  close_context(context_);
  context_ = nullptr;
  kernels_.clear();
}

void* Card::kernel(const char* name) {
  const std::lock_guard lock(mutex_);
  void*& handle = kernels_[name];
  if (!handle) require(driver.find_kernel(&handle, context_->module, name) == 0, hipErrorInvalidDeviceFunction);
  return handle;
}

int card_count() { return static_cast<int>(cards().size()); }

Card& card_at(int ordinal) {
  require(ordinal >= 0 && ordinal < card_count(), hipErrorInvalidDevice);
  return *cards()[ordinal];
}

void choose_card(int ordinal) { chosen_ordinal = card_at(ordinal).ordinal; }

Card& chosen_card() { return card_at(chosen_ordinal); }

Current::Current(Card& chosen)
    : card(chosen),
      driver(card.driver),
      functions(card.functions),
      context(card.open()),
      scope_(context.device, error_) {
  require(!error_.failed(), hipErrorInvalidContext);
}

void Current::wait_for(hipStream_t stream) const {
  card.witnesses.wait(context.device, stream);
  context.pacer.forget(stream);
}

void Current::check_finished(int code) const {
  check(code);
  card.witnesses.wait(context.device, std::nullopt);
}

// Some of a DLL's destructors run before our atexit handler.
bool process_is_ending() { return exiting || os::is_shutting_down(); }

}  // namespace aotpack::programs

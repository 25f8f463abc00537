#include "status_block.h"

#include "context.h"

namespace aotpack {
namespace {

// Windows' HIP makes a smaller copy on the kernels' own queue, so that it vouches for them, and a larger one elsewhere.
constexpr int64 max_words_beside_kernels = 255;

bool copy_words(const Device& device, void* stream, int* to, bool to_device, const int* from, int64 count,
                Error& error) {
  const Driver& driver = device.driver;
  const size_t bytes = count * sizeof(int);
  const int code = driver.dialect->copy(driver, {to, from, to_device, !to_device, bytes, 1, bytes, bytes}, stream);
  return driver.succeeded(code, error, "copy a call's status {} {}", to_device ? "to" : "from", device.gpu.name);
}

}  // namespace

bool StatusBlock::open(const Device& device, Error& error) {
  void* memory = nullptr;
  if (!on_device_) {
    if (!allocate(device, sizeof(Words), memory, error)) return false;
    on_device_ = static_cast<Words*>(memory);
    flags_on_host_ = device.is_gpu() ? nullptr : on_device_->flags;
  }
  if (on_host_ || !device.is_gpu()) return true;
  if (!allocate_pinned(device, sizeof(OnHost), memory, error)) return false;
  on_host_ = static_cast<OnHost*>(memset(memory, 0, sizeof(OnHost)));
  for (int index = 0; index < serial_count; ++index) on_host_->fresh.serials[index] = serial_count + index;
  return true;
}

void StatusBlock::close(const Device& device) {
  release(device, on_device_);
  if (on_host_) device.driver.release_pinned(on_host_);
}

// A plan asks in the same order each time, so the search starts where the last one ended. -1 if memory runs out.
int64 StatusBlock::place_of(const char* text) {
  const int64 count = texts_.count();
  for (int64 step = 0; step < count; ++step)
    if (const int64 place = (last_place_ + step) % count; texts_[place] == text) return last_place_ = place;
  if (count == flag_count) return count - 1;
  return texts_.push(count < flag_count - 1 ? text : "an index that was read from data is out of range") ? count : -1;
}

int* StatusBlock::arm(const Device& device, void* stream, const char* text, Error& error) {
  const int64 place = place_of(text);
  if (place < 0) error.out_of_memory();
  if (place < 0 || !open(device, error)) return nullptr;
  if (!flags_are_clear_) {
    if (!device.is_gpu()) {
      memset(on_device_->flags, 0, sizeof on_device_->flags);
    } else if (!copy_words(device, stream, on_device_->flags, true, on_host_->fresh.flags, flag_count, error)) {
      return nullptr;
    }
  }
  flags_are_clear_ = armed_ = true;
  return &on_device_->flags[place];
}

bool StatusBlock::request(const Device& device, void* stream, bool with_flags, Error& error) {
  if (!open(device, error)) return false;
  int* const serials = on_device_->serials;
  if (!has_serials_ && !copy_words(device, stream, serials, true, on_host_->fresh.serials, serial_count, error))
    return false;

  int* const arrived = on_host_->arrived;
  serial_ = static_cast<int>((static_cast<unsigned>(arrived[0]) + 1) % serial_count);  // never the one that is there
  const int to_flags = serial_count - serial_;
  flags_on_host_ = arrived + to_flags;
  int64 count = with_flags ? to_flags + texts_.count() : 1;
  if (count > max_words_beside_kernels) {
    if (!copy_words(device, stream, arrived + to_flags, false, on_device_->flags, texts_.count(), error)) return false;
    count = 1;
  }
  return copy_words(device, stream, arrived, false, serials + serial_, count, error);
}

bool StatusBlock::has_arrived() { return has_serials_ = on_host_->arrived[0] == on_host_->fresh.serials[serial_]; }

const char* StatusBlock::first_raised() const {
  for (int64 place = 0; place < texts_.count(); ++place)
    if (flags_on_host_[place]) return texts_[place];
  return nullptr;
}

void StatusBlock::disarm(bool may_be_raised) {
  armed_ = false;
  if (may_be_raised) flags_are_clear_ = false;
}

}  // namespace aotpack

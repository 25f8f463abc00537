// The GPUs that a program sees, numbered from 0, and the one that each thread has chosen.
#pragma once

#include <mutex>
#include <unordered_map>

#include "../calls/context.h"
#include "functions.h"
#include "status.h"
#include "witness.h"

namespace aotpack::programs {

class Card {
 public:
  Card(int ordinal, const Device& device, Context* context);

  // The program's code is loaded on first use, and again after `close`.
  const Context& open();
  void close();

  // The driver's handle of a kernel. The card must be current.
  void* kernel(const char* name);

  bool is_nvidia() const { return driver.dialect->vendor == Vendor::nvidia; }

  const int ordinal;
  const Driver driver;
  const Functions functions;
  const hipDeviceProp_t properties;
  Witnesses witnesses;

 private:
  void start();

  const int index_;  // the driver's
  std::mutex mutex_;
  Context* context_;
  std::unordered_map<const char*, void*> kernels_;
};

// The first call looks for the GPUs.
int card_count();
Card& card_at(int ordinal);

// Comes before a check of pointers or handles: with no GPU they are null, and that is what the user needs to hear.
inline void require_gpu() { card_count(); }

void choose_card(int ordinal);
Card& chosen_card();

// Makes this thread's card the driver's current one for as long as it lives, and then puts back the one that was.
class Current {
 public:
  explicit Current(Card& chosen = chosen_card());
  Current(const Current&) = delete;

  void wait_for(hipStream_t stream) const;

  // Takes the driver's answer to any other wait or query.
  void check_finished(int code) const;

  Card& card;
  const Driver& driver;
  const Functions& functions;
  const Context& context;

 private:
  Error error_;
  DeviceScope scope_;
};

// By then the driver may be gone, or would wait for threads that Windows has ended. Nothing needs releasing any more.
bool process_is_ending();

hipDeviceProp_t read_properties(const Device& device);

}  // namespace aotpack::programs

// The C API with destructors and exceptions. For your own package, copy this and change the prefix.
#pragma once

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "brighten.h"

namespace brighten {

struct Error : std::runtime_error {
  Error(int status, const char* text) : std::runtime_error(text), status(status) {}
  int status;
};

template <typename Function, typename... Arguments>
void checked(Function function, Arguments... arguments) {
  brighten_error_t error;
  if (const int status = function(arguments..., &error)) throw Error(status, error.text);
}

// Copies share one context, and any thread may use them. Don't keep one in a static variable: it would be closed
// during exit, when HIP can hang.
class Context {
 public:
  explicit Context(const char* device = nullptr) {
    brighten_context_t* context;
    checked(brighten_context_open, device, &context);
    context_.reset(context, brighten_context_close);
  }

  brighten_context_t* get() const { return context_.get(); }

  void copy(const brighten_tensor_t& to, const brighten_tensor_t& from) const {
    checked(brighten_tensor_copy, get(), &to, &from);
  }

  void brighten(const brighten_tensor_t& src, float gain, const brighten_tensor_t& dst) const {
    checked(brighten_brighten, get(), &src, gain, &dst);
  }

 private:
  std::shared_ptr<brighten_context_t> context_;
};

// A dense tensor in the GPU's memory. It keeps its context open.
class DeviceTensor {
 public:
  DeviceTensor(Context context, uint32_t dtype, std::vector<int64_t> shape)
      : context_(std::move(context)),
        shape_(std::move(shape)),
        tensor_(brighten_host_tensor(nullptr, dtype, static_cast<int32_t>(shape_.size()), shape_.data())) {
    checked(brighten_tensor_alloc, context_.get(), &tensor_);
  }
  DeviceTensor(const DeviceTensor&) = delete;
  DeviceTensor& operator=(const DeviceTensor&) = delete;
  ~DeviceTensor() { brighten_tensor_free(context_.get(), &tensor_); }

  operator const brighten_tensor_t&() const { return tensor_; }

 private:
  Context context_;
  std::vector<int64_t> shape_;
  brighten_tensor_t tensor_;
};

}  // namespace brighten

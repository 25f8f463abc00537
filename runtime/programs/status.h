// Inside this layer a failure is thrown as its hipError_t. `api` stops it at the boundary.
#pragma once

#include <hip/hip_runtime_api.h>

#include <mutex>
#include <new>

namespace aotpack::programs {

// Takes a driver's code as well: the numbers are the same.
inline void check(int code) {
  if (code != 0) throw static_cast<hipError_t>(code);
}

inline void require(bool condition, hipError_t otherwise = hipErrorInvalidValue) {
  if (!condition) throw otherwise;
}

// Where the caller wants a result.
template <typename T>
T& out(T* place) {
  require(place != nullptr);
  return *place;
}

// A function that an older driver may lack.
template <typename Function>
Function* offered(Function* function, hipError_t otherwise = hipErrorNotSupported) {
  require(function != nullptr, otherwise);
  return function;
}

// Keeps a failure for this thread's hipGetLastError.
hipError_t remember(hipError_t error);

// Has the loader's account of why no GPU opened reach the user: printed by an exe, in hipGetErrorString for a DLL.
void explain_start_failure(hipError_t error, const char* account);

template <typename Body>
hipError_t api(Body body) noexcept {
  try {
    body();
    return hipSuccess;
  } catch (hipError_t error) {
    return remember(error);
  } catch (const std::bad_alloc&) {
    return remember(hipErrorOutOfMemory);
  }
}

// State that is never destroyed: the program's own static destructors may still call us.
template <typename State>
State& lasting() {
  static State& state = *new State;
  return state;
}

// Sole use of such state, for as long as this lives.
template <typename State>
class Locked {
  struct Mutex : std::mutex {};
  const std::lock_guard<std::mutex> lock_{lasting<Mutex>()};

 public:
  State& all = lasting<State>();
};

}  // namespace aotpack::programs

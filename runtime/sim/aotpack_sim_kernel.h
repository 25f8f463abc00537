// Where a package's kernels meet the stand-in. aotpack/sim/__init__.py writes the units that include this.
#pragma once

// The linker gathers every __shared__ array here, and platform.cpp finds the ends.
#ifdef _WIN32
#define AOTPACK_SIM_SHARED_SECTION ".apshr$m"
#else
#define AOTPACK_SIM_SHARED_SECTION "aotpack_shared"
#endif

namespace aotpack::sim {

// `const` holds, because one call of a kernel is one lane from start to end.
__attribute__((const)) int thread_id();
__attribute__((const)) int block_id();
void barrier(int line = __builtin_LINE());
unsigned exchange_word(unsigned word, int mask, int line = __builtin_LINE());

[[noreturn]] void stop_for_misalignment(unsigned long long address, unsigned alignment, int line);

struct Parameter {
  unsigned size;
  bool is_pointer;
};

// aotpack/sim/retargeting/records.py writes these for hand-written code.
struct Kernel {
  const char* name;   // in the code object
  const char* title;  // in the source
  int wave_size;
  void (*run_lane)(void* const* arguments);
  const Parameter* parameters;
  int parameter_count;
  bool is_hand_written;
};

struct Variable {
  const char* name;
  const char* title;
  char* address;  // of a page
  unsigned long long size;
  bool is_shared;
  bool was_loaded;
  void* initial_value;  // kept by the first load, unless it's all zeros
};

// The package's own part. Each list ends with null.
extern const char* const package_targets[];
extern const Kernel* const wave32_kernels[];
extern const Kernel* const wave64_kernels[];
extern Variable* const wave32_variables[];
extern Variable* const wave64_variables[];

#ifdef AOTPACK_SIM_WAVE_SIZE

// clang's alignment check passes over the assignment of a struct, which is just how vectors are loaded and stored.
// So the cast that comes before it is checked.
template <typename To, typename From>
__attribute__((always_inline)) inline To checked_cast(From&& from, int line = __builtin_LINE()) {
  using Target = __remove_reference_t(__remove_pointer(To));
  if constexpr (__is_class(Target) || __is_union(Target)) {
    unsigned long long address;
    if constexpr (__is_reference(To)) {
      address = reinterpret_cast<unsigned long long>(&from);
    } else {
      address = reinterpret_cast<unsigned long long>(reinterpret_cast<To>(from));
    }
    if (address % alignof(Target)) stop_for_misalignment(address, alignof(Target), line);
  }
  return reinterpret_cast<To>(from);
}

template <typename T>
constexpr Parameter parameter{sizeof(T), false};

template <typename T>
constexpr Parameter parameter<T*>{sizeof(T*), true};

template <typename, int... indices>
struct Indices {};

template <auto function, typename = decltype(function)>
struct Thunk;

template <auto function, typename... Arguments>
struct Thunk<function, void (*)(Arguments...)> {
  static constexpr int count = sizeof...(Arguments);
  static constexpr Parameter parameters[count + 1] = {parameter<Arguments>...};

  // The arguments lie in host memory, which checked code may not read.
  template <int... indices>
  __attribute__((no_sanitize("address", "undefined"))) static void call([[maybe_unused]] void* const* arguments,
                                                                        Indices<int, indices...>) {
    function(*static_cast<const Arguments*>(arguments[indices])...);
  }

  __attribute__((no_sanitize("address", "undefined"))) static void run_lane(void* const* arguments) {
    call(arguments, __make_integer_seq<Indices, int, count>());
  }

  static constexpr Kernel describe(const char* name) {
    return {name, name, AOTPACK_SIM_WAVE_SIZE, run_lane, parameters, count, false};
  }
};

// Each kernel's name is defined as a macro that expands to this, in the middle of `extern "C" void name(...) {`.
// So we learn a kernel's type without knowing its namespace, and the kernel itself becomes private to its wave size.
#define AOTPACK_SIM_KERNEL(name, record, ...)                                                    \
  record##_unused();                                                                             \
  static void name(__VA_ARGS__);                                                                 \
  extern "C" const ::aotpack::sim::Kernel record = ::aotpack::sim::Thunk<name>::describe(#name); \
  static void name(__VA_ARGS__)

#endif

}  // namespace aotpack::sim

// A program that uses two packages at once, as a video editor might. Both are built from by_hand.h.
// It checks every result, and aborts on a wrong one. Usage: host DEVICE SCENARIO [THREADS COUNT]
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "first.h"
#include "second.h"

#ifdef _WIN32
extern "C" __declspec(dllimport) void* GetModuleHandleA(const char* name);
#endif

#define REQUIRE(condition) \
  if (!(condition)) std::fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), std::abort()

#define PACKAGE(name)                                     \
  struct name {                                           \
    using Context = name##_context_t;                     \
    using Tensor = name##_tensor_t;                       \
    using Error = name##_error_t;                         \
    static constexpr auto open = name##_context_open;     \
    static constexpr auto close = name##_context_close;   \
    static constexpr auto allocate = name##_tensor_alloc; \
    static constexpr auto release = name##_tensor_free;   \
    static constexpr auto copy = name##_tensor_copy;      \
    static constexpr auto sum_rows = name##_sum_rows;     \
  }

PACKAGE(first);
PACKAGE(second);

namespace {

const char* device;

template <typename Package>
class Session {
 public:
  Session() { succeeds(Package::open, device, &context_); }
  ~Session() { Package::close(context_); }

  // Sums the rows of a padded matrix of a random size, in host or device memory. A failure must leave no result.
  bool work(std::minstd_rand& random, bool resident) {
    constexpr float untouched = -1;
    const int64_t rows = 1 + random() % 70, columns = 1 + random() % 41, pitch = columns + random() % 5;
    std::vector<float> a(rows * pitch), sums(2 * rows, untouched), expected = sums;
    for (float& value : a) value = random() % 1000;
    for (int64_t row = 0; row < rows; ++row) {
      expected[2 * row] = 0;
      for (int64_t column = 0; column < columns; ++column) expected[2 * row] += a[row * pitch + column];
    }
    const int64_t shape[] = {rows, columns}, strides[] = {pitch, 1}, step = 2;
    const Tensor in = {a.data(), FIRST_MEMORY_HOST, 0, 2, FIRST_DTYPE_FLOAT32, shape, strides, 0};
    const Tensor out = {sums.data(), FIRST_MEMORY_HOST, 0, 1, FIRST_DTYPE_FLOAT32, shape, &step, 0};
    const bool done =
        context_ && (resident ? work_on_device(in, out) : succeeds(Package::sum_rows, context_, &in, 0, &out));
    REQUIRE(sums == (done ? expected : std::vector<float>(2 * rows, untouched)));
    return done;
  }

 private:
  using Tensor = typename Package::Tensor;

  template <typename Function, typename... Arguments>
  static bool succeeds(Function function, Arguments... arguments) {
    typename Package::Error error;
    const int status = function(arguments..., &error);
    REQUIRE((status == 0) == (error.text[0] == 0));
    if (status != 0) std::printf("status %d: %s\n", status, error.text);
    return status == 0;
  }

  bool work_on_device(const Tensor& in, const Tensor& out) {
    Tensor a = in, sums = out;
    a.data = sums.data = nullptr;
    const bool done = succeeds(Package::allocate, context_, &a) && succeeds(Package::allocate, context_, &sums) &&
                      succeeds(Package::copy, context_, &a, &in) &&
                      succeeds(Package::sum_rows, context_, &a, 0, &sums) &&
                      succeeds(Package::copy, context_, &out, &sums);
    Package::release(context_, &a);
    Package::release(context_, &sums);
    return done;
  }

  typename Package::Context* context_ = nullptr;
};

template <typename Step>
void repeat(int thread_count, int count, Step step) {
  std::vector<std::thread> threads;
  for (int thread = 0; thread < thread_count; ++thread)
    threads.emplace_back([=] {
      std::minstd_rand random(thread + 1);
      for (int index = thread; index < count; index += thread_count) REQUIRE(step(random));
    });
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
  device = argv[1];
  const std::string scenario = argv[2];
  const int threads = argc > 4 ? std::atoi(argv[3]) : 1, count = argc > 4 ? std::atoi(argv[4]) : 1;
  std::minstd_rand random(1);

  if (scenario == "share") {
    Session<first> one;
    Session<second> two;
    repeat(threads, count, [&](std::minstd_rand& random) {
      const bool resident = random() % 16 == 0;
      return random() % 4 ? one.work(random, resident) : two.work(random, resident);
    });
  } else if (scenario == "reopen") {
    repeat(threads, count, [](std::minstd_rand& random) { return Session<first>().work(random, false); });
  } else if (scenario == "recover") {
    for (int session = 0; session < 2; ++session) {
      Session<first> one;
      std::string results;
      for (const bool resident : {false, true, false}) results += one.work(random, resident) ? " right" : " failed";
      std::printf("session:%s\n", results.c_str());
    }
  } else if (scenario == "abandon") {
#ifdef _WIN32
    REQUIRE(!GetModuleHandleA("amdhip64_6.dll"));
#endif
    std::fputs("opening\n", stderr);
    std::fflush(stderr);
    static auto* const left_open = new Session<first>;
    REQUIRE(left_open->work(random, false));
    std::fputs("exiting\n", stderr);
    std::fflush(stderr);
  } else {
    return 2;
  }
}

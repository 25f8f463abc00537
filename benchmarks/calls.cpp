// What a call costs beyond the driver's own work. calls.py builds this with a package's objects, so the baselines go
// through the package's own driver table, and nothing but the host's code differs.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#include "calls.h"
#include "runtime/runtime.h"

namespace {

constexpr int rounds = 21;
constexpr int64_t frame_shape[] = {3, 1080, 1920};
constexpr size_t frame_bytes = 3 * 1080 * 1920;

const char* device;
int divisor;  // of every count, for a rehearsal on the simulator

void check(int code, const char* what) {
  if (code == 0) return;
  std::fprintf(stderr, "%s (%d)\n", what, code);
  std::exit(1);
}

template <typename Function, typename... Arguments>
void must(Function function, Arguments... arguments) {
  calls_error_t error;
  check(function(arguments..., &error), error.text);
}

aotpack::Device& device_of(calls_context_t* context) { return reinterpret_cast<aotpack::Context*>(context)->device; }

double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// A launch's arguments live only during the call that makes it, so the bare launches are made from inside one.
decltype(aotpack::Driver::launch) real_launch;
std::function<void(const std::function<int()>&, void* stream)> on_launch;

int intercept(void* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
              void* stream, void** arguments, void**) {
  on_launch([=] { return real_launch(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr); }, stream);
  return 0;
}

void time_launches(const char* label, calls_context_t* context, bool waits) {
  const int count = 500 / divisor + 1;  // few enough not to fill the driver's queue
  const int64_t shape[] = {1024};
  calls_tensor_t a = calls_host_tensor(nullptr, CALLS_DTYPE_FLOAT32, 1, shape), b = a, c = a;
  for (calls_tensor_t* tensor : {&a, &b, &c}) must(calls_tensor_alloc, context, tensor);

  aotpack::Driver& driver = device_of(context).driver;
  std::vector<double> bare, ours;
  real_launch = driver.launch;
  on_launch = [&](const std::function<int()>& launch, void* stream) {
    bare.push_back(seconds_for([&] {
      for (int i = 0; i < count; ++i) check(launch() || (waits && driver.synchronize(stream)), "a bare launch failed");
    }));
  };
  for (int round = 0; round < rounds; ++round) {
    driver.launch = intercept;
    must(calls_add, context, &a, &b, &c);
    must(calls_context_wait, context);
    driver.launch = real_launch;
    ours.push_back(seconds_for([&] {
      for (int i = 0; i < count; ++i) must(calls_add, context, &a, &b, &c);
    }));
    must(calls_context_wait, context);
  }
  check(bare.size() != ours.size(), "add is no longer one launch");
  const double call = median(ours) / count * 1e6, launch = median(bare) / count * 1e6;
  std::printf("%s: %.2f us a call, %.2f us bare, %+.2f us\n", label, call, launch, call - launch);
  for (calls_tensor_t* tensor : {&a, &b, &c}) calls_tensor_free(context, tensor);
}

// A thread's frames, and what it needs to copy them for itself.
struct Worker {
  std::vector<unsigned char> in = std::vector<unsigned char>(frame_bytes, 7), out = in;
  void *stream, *pinned_in, *pinned_out, *resident;

  void prepare(const aotpack::Driver& driver) {
    check(driver.create_stream(&stream, 0) || driver.allocate_pinned(&pinned_in, frame_bytes, 0) ||
              driver.allocate_pinned(&pinned_out, frame_bytes, 0) || driver.allocate(&resident, frame_bytes),
          "cannot allocate a worker's memory");
  }

  void copy(const aotpack::Device& gpu) {
    aotpack::Error error;
    const aotpack::DeviceScope scope(gpu, error);
    const auto queue = [&](void* to, void* from) {
      return gpu.driver.dialect->copy(gpu.driver, {to, from, to == resident, from == resident, frame_bytes, 1, 0, 0},
                                      stream);
    };
    memcpy(pinned_in, in.data(), frame_bytes);
    check(queue(resident, pinned_in) || queue(pinned_out, resident) || gpu.driver.synchronize(stream), "a copy failed");
    memcpy(out.data(), pinned_out, frame_bytes);
  }

  void filter(calls_context_t* context, const int64_t* shape) {
    const calls_tensor_t src = calls_host_tensor(in.data(), CALLS_DTYPE_UINT8, 3, shape);
    const calls_tensor_t dst = calls_host_tensor(out.data(), CALLS_DTYPE_UINT8, 3, shape);
    must(calls_unsharp, context, &src, 1.5f, &dst);
  }
};

void time_frames(calls_context_t* context, int thread_count) {
  const int count = 30 / divisor + 1;
  std::vector<Worker> workers(thread_count);
  for (Worker& worker : workers) worker.prepare(device_of(context).driver);
  const auto rate = [&](const std::function<void(Worker&)>& frame) {
    return thread_count * count / seconds_for([&] {
             std::vector<std::thread> threads;
             for (Worker& worker : workers)
               threads.emplace_back([&] {
                 for (int i = 0; i < count; ++i) frame(worker);
               });
             for (std::thread& thread : threads) thread.join();
           });
  };
  std::vector<double> copies, calls;
  for (int round = 0; round < (divisor > 1 ? 1 : 7); ++round) {
    copies.push_back(rate([&](Worker& worker) { worker.copy(device_of(context)); }));
    calls.push_back(rate([&](Worker& worker) { worker.filter(context, frame_shape); }));
  }
  std::printf("1080p on %d threads: %.0f frames/s, %.0f with only the copies, %.0f%%\n", thread_count, median(calls),
              median(copies), 100 * median(calls) / median(copies));
}

long resident_kilobytes() {
  long total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * 4;
}

void watch_memory(calls_context_t* context) {
  static aotpack::Driver real = device_of(context).driver;
  static int allocations;
  device_of(context).driver.allocate = [](void** memory, size_t bytes) {
    return ++allocations, real.allocate(memory, bytes);
  };
  device_of(context).driver.allocate_pinned = [](void** memory, size_t bytes, unsigned flags) {
    return ++allocations, real.allocate_pinned(memory, bytes, flags);
  };
  Worker worker;
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const int64_t shape[] = {1, 64 - i % 61, 64 - i % 59};
      worker.filter(context, shape);
    }
  };
  run(1000 / divisor + 1);
  allocations = 0;
  resident_kilobytes();  // its own first use takes pages
  const long before = resident_kilobytes();
  run(100000 / divisor);
  std::printf("%d calls of mixed sizes: %d allocations by the driver, resident memory %+ld kB\n", 100000 / divisor,
              allocations, resident_kilobytes() - before);
}

}  // namespace

int main(int argc, char** argv) {
  check(argc != 3, "usage: calls DEVICE DIVISOR");
  device = argv[1];
  divisor = std::atoi(argv[2]);
  calls_context_t *context, *on_stream;
  must(calls_context_open, device, &context);
  std::printf("%s\n", calls_context_describe(context));

  aotpack::Error error;
  const aotpack::DeviceScope scope(device_of(context), error);
  void* stream = nullptr;
  check(device_of(context).driver.create_stream(&stream, 1), "cannot create a stream");
  must(calls_context_open_on_stream, device, stream, &on_stream);

  time_launches("launch and wait", context, true);
  time_launches("launch on the caller's stream", on_stream, false);
  watch_memory(context);
  for (const int threads : {1, 2, 4, 8, 16, 32})
    if (divisor == 1 || threads == 2) time_frames(context, threads);
}

#include "devices.h"

#include "../os/os.h"

namespace aotpack {
namespace {

struct Request {
  enum Kind { automatic, cpu, hip, cuda, sim } kind = automatic;
  int index = -1;
  const char* sim_target = nullptr;
};

bool parse_request(const char* name, Request& request) {
  constexpr const char* kinds[] = {"auto", "cpu", "hip", "cuda", "sim"};
  for (int kind = Request::automatic; kind <= Request::sim; ++kind) {
    const char* rest = after(kinds[kind], name);
    if (!rest) continue;
    request.kind = static_cast<Request::Kind>(kind);
    if (!*rest) return true;
    if (*rest++ != ':' || kind < Request::hip) return false;
    if (kind == Request::sim) return *(request.sim_target = rest) != 0;
    uint64 index = 0;
    if (!read_digits(rest, 1 << 20, index)) return false;
    request.index = static_cast<int>(index);
    return !*rest;
  }
  return false;
}

Piece processor(const char* target) { return {target, static_cast<int64>(strcspn(target, ":"))}; }

bool is_absolute_on_windows(const char* path) {
  return after("\\\\", path) || (*path && (after(":\\", path + 1) || after(":/", path + 1)));
}

// Goes through runtimes, keeping the best device so far and a log of all that it saw.
class Search {
 public:
  Search(const Package& package, const List<Code>& codes, const Request& request, Runtimes passed_over = {})
      : package_(package),
        codes_(codes),
        request_(request),
        passed_over_(passed_over),
        override_(os::environment("AOTPACK_HIP_LIBRARY")) {}

  void run() {
    if (request_.kind == Request::sim) return try_sim();
    if (request_.kind == Request::cuda) return try_cuda();
    if (request_.kind == Request::hip || !override_.empty()) return try_hip();
    // Starting a driver is slow and can crash, so one that we have no code for is asked only to explain a failure.
    const bool amd = has_code(Vendor::amd), nvidia = has_code(Vendor::nvidia);
    if (amd) try_hip();
    if (nvidia && (!best_.is_gpu() || best_.gpu.integrated)) try_cuda();
    if (!amd && !best_.is_gpu()) try_hip();
    if (!nvidia && !best_.is_gpu()) try_cuda();
  }

  // Never the working folder or PATH. A runtime can load and yet see no GPU, so each is tried until one serves.
  void try_hip() {
    if (!package_.hip) {
      log_.add("\n    AMD's driver: not in this build; --gfx radeon adds it");
    } else if (!override_.empty()) {
      try_library(*package_.hip, override_);
    } else if (!try_hip_in(os::system_folder())) {
      const Text own = os::module_folder(), sdk = os::environment("HIP_PATH");
      if (!os::is_windows) {
        try_hip_in(format("/opt/rocm/lib/"));
      } else if ((own.empty() || !try_hip_in(own)) && is_absolute_on_windows(sdk.c_str())) {
        try_hip_in(format("{}{}bin\\", sdk, sdk.c_str()[sdk.length() - 1] == '\\' ? "" : "\\"));
      }
    }
  }

  void try_cuda() {
    if (!package_.cuda) {
      log_.add("\n    NVIDIA's driver: not in this build; --gfx nvidia adds it");
    } else {
      try_library(*package_.cuda, format("{}{}", os::system_folder(), os::is_windows ? "nvcuda.dll" : "libcuda.so.1"));
    }
  }

  // Also fills `gpus`, if there is one.
  void survey(List<GpuListing>* gpus) {
    gpus_ = gpus;
    try_hip();
    first_of_vendor_ = gpus ? gpus->count() : 0;
    try_cuda();
  }

  const Device& best() const { return best_; }
  const Text& log() const { return log_; }

  bool fail(const char* name, Error& error) const {
    if (saw_fault_)
      return error.fail(Status::device_fault,
                        "the GPU failed earlier in this process, and its runtime doesn't recover\n"
                        "  restart the program\n  tried:{}",
                        log_);
    Text reason = explain_failure(name);
    // HIP obeys CUDA's variable too, which people set for another card and forget.
    constexpr const char* filters[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};
    for (const char* filter : filters)
      if (const Text value = os::environment(filter); !value.empty() && request_.kind != Request::sim)
        reason.add("\n  {} is set to '{}', which may hide GPUs", filter, value);
    return error.fail(Status::no_device, "{}\n  tried:{}", reason, log_);
  }

 private:
  Text explain_failure(const char* name) const {
    const Text targets = list_targets(codes_);
    if (request_.kind != Request::automatic && !(request_.kind == Request::cuda ? package_.cuda : package_.hip))
      return format("no code for {}; this build has {}", name, targets);
    if (request_.kind == Request::sim && !saw_gpu_)
      return format("cannot start the simulator\n  build it with: aotpack build ... --sim");
    if (request_.sim_target && !after("gfx", request_.sim_target))
      return format("'{}' is not the name of an AMD target\n  after sim:, put one that this build has: {}",
                    request_.sim_target, targets);
    if (request_.sim_target)
      return format("no code for {}; this build has {}\n  rebuild with: aotpack build ... --gfx {}",
                    request_.sim_target, targets, request_.sim_target);
    if (!unserved_.empty()) return format("no code for {}; this build has {}\n  {}", unserved_, targets, remedy_);
    if (saw_gpu_) return format("there is no device {}\n  choose one of those below, or auto", name);
    if (!override_.empty() && request_.kind != Request::cuda)
      return format("found no GPU through AOTPACK_HIP_LIBRARY\n  correct that variable, or unset it");
    return format("found no GPU; this build has code for {}\n  install or update the graphics driver", targets);
  }

  bool has_code(Vendor vendor) const {
    for (const Code& code : codes_)
      if (code.vendor == vendor) return true;
    return false;
  }

  void try_sim() {
    if (!package_.hip) return try_hip();  // which says so
    const char* const pattern = os::is_windows ? "{}{}_sim.dll" : "{}lib{}_sim.so";
    try_library(*package_.hip,
                override_.empty() ? format(pattern, os::module_folder(), package_.name) : format("{}", override_));
  }

  bool try_hip_in(const Text& folder) {
    using Names = Span<const char* const>;
    constexpr const char* windows_names[] = {"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"};
    constexpr const char* linux_names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    for (const char* name : os::is_windows ? Names(windows_names) : Names(linux_names))
      if (try_library(*package_.hip, format("{}{}", folder, name))) return true;
    return false;
  }

  // Whether it lists a GPU that was asked for and that we have code for.
  bool try_library(const Dialect& dialect, const Text& path) {
    Error failure;
    Driver driver;
    int gpu_count = 0;
    void* const library = os::load_library(path.c_str(), failure.text);
    for (const void* failed : passed_over_)
      if (failed == library) return false;
    if (!library || !start_driver(dialect, library, driver, gpu_count, failure)) {
      log_.add("\n    {}: {}", path, failure.text);
      saw_fault_ |= failure.status == Status::device_fault;
      return false;
    }
    log_.add("\n    {}: {}", path, dialect.version(driver));
    bool serves = false;
    if (gpus_) gpus_->truncate(first_of_vendor_);  // the earlier runtime didn't serve
    for (int index = 0; index < gpu_count; ++index) serves |= try_gpu(driver, index);
    return serves;
  }

  bool try_gpu(const Driver& driver, int index) {
    const Dialect& dialect = *driver.dialect;
    Device device = {driver, {}, nullptr, request_.kind == Request::sim};
    Gpu& gpu = device.gpu;
    gpu.index = index;
    if (const int code = dialect.describe(driver, gpu)) {
      log_.add("\n      {}:{} cannot be queried: {}", dialect.prefix, index, dialect.explain(driver, code));
      return false;
    }
    saw_gpu_ = true;
    for (const char* target : package_.integrated_targets) gpu.integrated |= amd_target_fits(target, gpu.target);
    device.code = find_code(codes_, dialect.vendor, gpu.target);
    log_.add("\n      {}:{} {} ({}), {}, {} MiB: {}", dialect.prefix, index, gpu.name, gpu.target,
             gpu.integrated ? "integrated" : "discrete", gpu.memory >> 20, device.code ? "usable" : "no code for it");
    if (gpus_) add_listing(device);

    if (request_.index >= 0 && index != request_.index) return false;
    if (request_.sim_target && !amd_target_fits(request_.sim_target, gpu.target)) return false;
    if (!device.code) {
      note_unserved(gpu, dialect.vendor);
      return false;
    }
    if (!best_.is_gpu() || (is_preferred(gpu) && !is_preferred(best_.gpu))) best_ = device;
    return true;
  }

  void add_listing(const Device& device) {
    GpuListing listing = {};
    copy_text(listing.device, format("{}:{}", device.driver.dialect->prefix, device.gpu.index).c_str());
    copy_text(listing.name, device.gpu.name);
    copy_text(listing.target, device.gpu.target);
    listing.memory = device.gpu.memory;
    listing.integrated = device.gpu.integrated;
    listing.usable = device.code != nullptr;
    if (!gpus_->push(listing)) log_.add(" (left out for lack of memory)");
  }

  bool is_preferred(const Gpu& gpu) const {
    return request_.kind == Request::sim ? amd_target_fits("gfx1031", gpu.target) : !gpu.integrated;
  }

  // The error names the GPU that the user most likely meant.
  void note_unserved(const Gpu& gpu, Vendor vendor) {
    if (!unserved_.empty() && (gpu.integrated || !unserved_is_integrated_)) return;
    unserved_ = format("{} ({})", gpu.name, gpu.target);
    unserved_is_integrated_ = gpu.integrated;
    if (vendor == Vendor::nvidia && has_code(vendor)) {
      remedy_ = format("the oldest NVIDIA target that it has is newer than this GPU");
    } else {
      remedy_ = format("rebuild with: aotpack build ... --gfx {}",
                       vendor == Vendor::amd ? processor(gpu.target) : Piece("nvidia"));
    }
  }

  const Package& package_;
  const List<Code>& codes_;
  const Request request_;
  const Runtimes passed_over_;
  const Text override_;
  List<GpuListing>* gpus_ = nullptr;
  int64 first_of_vendor_ = 0;
  Device best_ = {};
  Text log_;
  bool saw_gpu_ = false;
  bool saw_fault_ = false;
  Text unserved_;
  Text remedy_;
  bool unserved_is_integrated_ = false;
};

}  // namespace

bool choose_device(const Package& package, const List<Code>& codes, const char* name, Runtimes passed_over,
                   Device& device, Error& error) {
  const Text from_environment = name ? Text() : os::environment("AOTPACK_DEVICE");
  if (!name) name = from_environment.empty() ? "auto" : from_environment.c_str();
  Request request;
  if (!parse_request(name, request))
    return error.refuse("'{}'{} is not a device\n  use auto, cpu, hip, hip:N, cuda, cuda:N, sim or sim:TARGET", name,
                        from_environment.empty() ? "" : ", from AOTPACK_DEVICE,");
  device = {};
  if (request.kind == Request::cpu) return true;

  Search search(package, codes, request, passed_over);
  search.run();
  device = search.best();
  return device.is_gpu() || search.fail(name, error);
}

bool list_gpus(const Package& package, const List<Code>& codes, List<GpuListing>& gpus, Error& error) {
  Search search(package, codes, {});
  search.survey(&gpus);
  return gpus.count() > 0 || search.fail("auto", error);
}

Text describe_device(const Device& device) {
  if (!device.is_gpu()) return format("cpu");
  return format("{}:{} {} ({})", device.driver.dialect->prefix, device.gpu.index, device.gpu.name, device.gpu.target);
}

Text list_targets(const List<Code>& codes) {
  Text targets;
  for (const Code& code : codes) targets.add_item(code.target);
  return format("{}", targets.empty() ? "no targets" : targets.c_str());
}

Text survey_devices(const Package& package, const List<Code>& codes) {
  Search search(package, codes, {});
  search.survey(nullptr);
  return format("{}", search.log());
}

}  // namespace aotpack

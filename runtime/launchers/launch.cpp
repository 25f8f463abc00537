#include "launch.h"

namespace aotpack {
namespace {

constexpr unsigned max_block_threads = 1024;
constexpr unsigned max_grid_x = 0x7fffffff, max_grid_yz = 65535;  // some HIP versions silently cut a larger y or z
constexpr int shared_without_asking = 48 << 10;                   // on NVIDIA

// CUfunction_attribute, which HIP follows.
enum KernelAttribute { most_threads = 0, static_shared_bytes = 1, most_dynamic_shared_bytes = 8 };

// HIP's numbers hold from 5.0 on.
constexpr int hip_5_0 = 50000000;
struct DeviceAttribute {
  int hip, cuda;
};
constexpr DeviceAttribute cooperative_launch = {10, 95}, shared_bytes_per_block = {74, 97};

// These two give 0 for what the driver doesn't tell.
int ask(const LoadedKernel& kernel, KernelAttribute attribute) {
  const auto query = kernel.device.driver.kernel_attribute;
  int value = 0;
  return query && query(&value, attribute, kernel.handle) == 0 ? value : 0;
}

int ask(const Device& device, DeviceAttribute attribute) {
  const auto query = device.driver.device_attribute;
  const bool amd = device.driver.dialect->vendor == Vendor::amd;
  int version = 0, value = 0;
  if (amd && (!device.driver.version || device.driver.version(&version) != 0 || version < hip_5_0)) return 0;
  const int number = amd ? attribute.hip : attribute.cuda;
  return query && query(&value, number, device.gpu.index) == 0 ? value : 0;
}

Text describe(const Launch::Dim3& size) {
  if (size.z != 1) return format("{}x{}x{}", int64{size.x}, int64{size.y}, int64{size.z});
  return size.y != 1 ? format("{}x{}", int64{size.x}, int64{size.y}) : format("{}", int64{size.x});
}

int64 count_of(const Launch::Dim3& size) { return int64{size.x} * size.y * size.z; }

bool check_block(const LoadedKernel& kernel, const Launch::Dim3& block, Error& error) {
  const int bound = ask(kernel, most_threads), limit = bound > 0 ? bound : max_block_threads;
  const bool can_be_counted =
      block.x <= max_block_threads && block.y <= max_block_threads && block.z <= max_block_threads;
  if (can_be_counted && count_of(block) >= 1 && count_of(block) <= limit) return true;
  return error.refuse(
      "{} is launched with blocks of {} threads, and takes from 1 to {}{}", kernel.name, describe(block), limit,
      limit < int{max_block_threads} ? "\n  that limit is from its __launch_bounds__ or registers" : "");
}

bool check_grid(const LoadedKernel& kernel, const Launch& launch, Error& error) {
  const bool is_amd = kernel.device.driver.dialect->vendor == Vendor::amd;
  const unsigned by_threads = 0xffffffff / launch.block.x;  // HIP counts a grid's threads in 32 bits
  const unsigned most_x = is_amd && by_threads < max_grid_x ? by_threads : max_grid_x;
  const Launch::Dim3& grid = launch.grid;
  return (grid.x <= most_x && grid.y <= max_grid_yz && grid.z <= max_grid_yz) ||
         error.refuse("{} is launched with a grid of {} blocks, and the most is {}\n  let each thread do more",
                      kernel.name, describe(grid), describe({most_x, max_grid_yz, max_grid_yz}));
}

bool reserve_shared(const LoadedKernel& kernel, unsigned bytes, Error& error) {
  if (bytes == 0) return true;
  const Driver& driver = kernel.device.driver;
  const int limit = ask(kernel.device, shared_bytes_per_block), fixed = ask(kernel, static_shared_bytes);
  const int64 total = int64{bytes} + fixed;
  if (limit > 0 && total > limit)
    return error.refuse("{} is launched with {} bytes of shared memory beside its own {}, and a block of {} has {}",
                        kernel.name, int64{bytes}, fixed, kernel.device.gpu.name, limit);
  // Always the most, so that launches on other threads can't lower it under this one.
  if (driver.cuda.set_kernel_attribute && total > shared_without_asking)
    return driver.succeeded(driver.cuda.set_kernel_attribute(kernel.handle, most_dynamic_shared_bytes, limit - fixed),
                            error, "give {} its shared memory", kernel.name);
  return true;
}

bool count_blocks(const LoadedKernel& kernel, const Launch& launch, int& blocks, Error& error) {
  const Driver& driver = kernel.device.driver;
  if (!driver.occupancy)
    return error.fail(Status::no_device, "{} has no occupancy query\n  update the graphics driver",
                      driver.dialect->version(driver));
  const int code =
      driver.occupancy(&blocks, kernel.handle, static_cast<int>(count_of(launch.block)), launch.shared_bytes);
  return driver.succeeded(code, error, "work out the occupancy of {}", kernel.name);
}

bool check_cooperative(const LoadedKernel& kernel, const Launch& launch, Error& error) {
  const Device& device = kernel.device;
  if (!device.driver.launch_cooperative || !ask(device, cooperative_launch))
    return error.fail(Status::no_device,
                      "{} needs a cooperative launch, which {} doesn't offer on {}\n"
                      "  split the kernel at its grid-wide barriers, and launch the parts in order",
                      kernel.name, device.driver.dialect->version(device.driver), device.gpu.name);
  int each = 0;
  if (!count_blocks(kernel, launch, each, error)) return false;
  const int64 resident = int64{each} * device.gpu.multiprocessors;
  return count_of(launch.grid) <= resident ||
         error.refuse(
             "a cooperative launch of {} has {} blocks, and {} holds {} at once: {} on each of {} multiprocessors\n"
             "  launch no more than that, and let each block loop over the work",
             kernel.name, count_of(launch.grid), device.gpu.name, resident, each, device.gpu.multiprocessors);
}

}  // namespace

bool blocks_per_multiprocessor(const LoadedKernel& kernel, const Launch& launch, int& blocks, Error& error) {
  return check_block(kernel, launch.block, error) && reserve_shared(kernel, launch.shared_bytes, error) &&
         count_blocks(kernel, launch, blocks, error);
}

bool queue_launch(Lease& lease, const LoadedKernel& kernel, const Launch& launch, void** arguments) {
  Error& error = lease.error;
  if (!check_block(kernel, launch.block, error) || !check_grid(kernel, launch, error) ||
      !reserve_shared(kernel, launch.shared_bytes, error) ||
      (launch.cooperative && !check_cooperative(kernel, launch, error)))
    return false;
  // Such a kernel isn't safe to repeat, so the wait that follows it must not run out of memory.
  if (may_drop_work(lease.device) && !lease.workspace.status.open(lease.device, error)) return false;
  const Driver& driver = kernel.device.driver;
  const Launch::Dim3 &grid = launch.grid, &block = launch.block;
  const double threads = static_cast<double>(count_of(grid)) * static_cast<double>(count_of(block));
  int code = lease.context.pacer.make_room(lease.device, launch.stream, threads);
  if (code == 0)
    code = launch.cooperative ? driver.launch_cooperative(kernel.handle, grid.x, grid.y, grid.z, block.x, block.y,
                                                          block.z, launch.shared_bytes, launch.stream, arguments)
                              : driver.launch(kernel.handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                              launch.shared_bytes, launch.stream, arguments, nullptr);
  return driver.succeeded(code, error, "launch {} on {}", kernel.name, kernel.device.gpu.name);
}

bool queue_fill(Lease& lease, void* memory, unsigned char value, int64 bytes) {
  const Driver& driver = lease.device.driver;
  if (bytes == 0) return true;
  if (!driver.fill)
    return lease.error.fail(Status::no_device, "{} can't fill memory\n  update the graphics driver",
                            driver.dialect->version(driver));
  return driver.succeeded(driver.fill(memory, value, bytes, lease.queue()), lease.error, "fill {} bytes", bytes);
}

}  // namespace aotpack

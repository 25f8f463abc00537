#include "arrays.h"

#include "../calls/invoke.h"
#include "numbers.h"

namespace aotpack {
namespace {

uint64 random_float(DType dtype, uint64 noise) {
  const uint64 bits = from_double(dtype, static_cast<double>(static_cast<int64>(noise >> 11)) * 0x1p-52 - 1);
  return to_double(dtype, bits) < 1 ? bits : from_double(dtype, -1);
}

// Wide integers are often indices: most fall inside a table of any size, and some fall off either end.
uint64 random_index(DType dtype, uint64 noise) {
  const int width = noise % 64 == 0 ? 20 : 3 + static_cast<int>(noise >> 8 & 7);
  const uint64 value = noise >> (64 - width);
  return code_of(dtype) == signed_code && (noise >> 16 & 7) == 0 ? ~value : value;
}

}  // namespace

Arrays::~Arrays() {
  Error ignored;
  DeviceScope scope(device_, ignored);
  for (const View& view : views_) release(device_, view.data);
}

bool Arrays::resize(int64 count, Error& error) { return views_.resize(count) || error.out_of_memory(); }

bool Arrays::allocate_like(int64 index, const View& model, Error& error) {
  void* data = nullptr;
  if (!allocate(device_, model.bytes(), data, error)) return false;
  views_[index] = dense_like(model, data, device_.is_gpu());
  return true;
}

bool Arrays::call(Lease& lease, const Function& function, const void* const* params, const Arrays* inputs) const {
  List<Tensor> tensors;
  List<const Tensor*> addresses;
  if (!tensors.resize(count()) || !addresses.resize(count())) return lease.error.out_of_memory();
  for (int64 i = 0; i < count(); ++i) {
    const bool borrowed = inputs && i < function.input_count && !views_[i].data;
    tensors[i] = tensor_of(borrowed ? (*inputs)[i] : views_[i], lease.device);
    addresses[i] = &tensors[i];
  }
  return enqueue(lease, function, addresses.begin(), params) && lease.conclude();
}

void fill_with(const View& view, uint64 bits) {
  for (int64 i = 0; i < view.count; ++i) store(view, i, bits);
}

void fill_randomly(const View& view, uint64 seed) {
  const View local = view;  // stores through char* could change `view`, as far as the compiler knows
  const DType dtype = local.dtype;
  Random random = {seed};
  for (int64 i = 0; i < local.count; ++i) {
    const uint64 noise = random.next();
    store(local, i,
          is_float(dtype)         ? random_float(dtype, noise)
          : size_of(dtype) > 2    ? random_index(dtype, noise)
          : dtype == DType::bool_ ? noise & 1
                                  : noise);
  }
}

void fill_between(const View& view, double low, double high, uint64 seed) {
  const View local = view;
  const uint64 first = static_cast<uint64>(static_cast<int64>(low)),
               count = static_cast<uint64>(static_cast<int64>(high - low)) + 1;
  Random random = {seed};
  for (int64 i = 0; i < local.count; ++i) {
    const uint64 noise = random.next();
    const double share = static_cast<double>(static_cast<int64>(noise >> 11)) * 0x1p-53;
    store(local, i,
          is_float(local.dtype) ? from_double(local.dtype, low + share * (high - low))
                                : first + ((noise >> 32) * count >> 32));
  }
}

Text summarise(const View& view) {
  constexpr int64 shown = 4;
  int64 numbers = 0, least = 0, greatest = 0;
  double sum = 0, low = 0, high = 0;
  for (int64 i = 0; i < view.count; ++i) {
    const double value = to_double(view.dtype, load(view, i));
    if (value != value) continue;
    if (numbers == 0 || value < low) low = value, least = i;
    if (numbers == 0 || value > high) high = value, greatest = i;
    sum += value;
    ++numbers;
  }
  const auto element = [&](int64 index) { return format_value(view.dtype, load(view, index)); };
  Text text = describe_view(view);
  if (view.count == 0) text.add(" is empty");
  for (int64 i = 0; i < view.count && i < shown; ++i) text.add("{}{}", i == 0 ? " = " : ", ", element(i));
  if (view.count <= shown) return text;
  text.add(", ...");
  if (numbers > 0)
    text.add("; min {}, max {}, mean {}", element(least), element(greatest),
             format_real("%.*g", 6, sum / static_cast<double>(numbers)));
  if (numbers < view.count) text.add("; {} NaN", view.count - numbers);
  return text;
}

}  // namespace aotpack

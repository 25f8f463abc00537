#include "params.h"

namespace aotpack::video::frei0r {
namespace {

// Anything wider is just the limits of a type.
constexpr double widest_range = 1e9;
// From here on, every double is whole.
constexpr double first_whole = 0x1p52;

bool is_scaled(const Option& option) { return option.high - option.low < widest_range; }

double limited(const Option& option, double value) {
  return value < option.low ? option.low : value > option.high ? option.high : value;
}

double rounded(double value) {
  if (value <= -first_whole || value >= first_whole) return value;
  return static_cast<double>(static_cast<int64>(value < 0 ? value - 0.5 : value + 0.5));
}

}  // namespace

int count_params(const Filter& filter) {
  int count = 0;
  for (const Option& option : filter.options) count += option.kind == Option::param;
  return count;
}

int64 option_of(const Filter& filter, int index) {
  for (int64 position = 0; position < filter.options.count; ++position)
    if (filter.options[position].kind == Option::param && index-- == 0) return position;
  return -1;
}

bool is_switch(const Filter& filter, const Option& option) {
  return this_package.functions[filter.function].params[option.index].dtype == DType::bool_;
}

double from_host(const Option& option, double number) {
  const double value = is_scaled(option) ? option.low + number * (option.high - option.low) : number;
  if (value != value) return option.preset;
  return limited(option, option.is_integer ? rounded(value) : value);
}

double to_host(const Option& option, double value) {
  if (!is_scaled(option)) return value;
  return option.high > option.low ? (value - option.low) / (option.high - option.low) : 0;
}

}  // namespace aotpack::video::frei0r

#include "plugin.h"

#include <frei0r.h>

#include "effect.h"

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

int count_params(const Filter& filter) {
  int count = 0;
  for (const Option& option : filter.options) count += option.kind == Option::param;
  return count;
}

// The position in Filter::options of frei0r's param `index`, or -1.
int64 option_of(const Filter& filter, int index) {
  for (int64 position = 0; position < filter.options.count; ++position)
    if (filter.options[position].kind == Option::param && index-- == 0) return position;
  return -1;
}

bool is_switch(const Filter& filter, const Option& option) {
  return this_package.functions[filter.function].params[option.index].dtype == DType::bool_;
}

// frei0r's params are numbers from 0 to 1. One with no range to scale onto takes the number as it is. Either way the
// result is one that the filter accepts.
double from_host(const Option& option, double number) {
  const double value = is_scaled(option) ? option.low + number * (option.high - option.low) : number;
  if (value != value) return option.preset;
  return limited(option, option.is_integer ? rounded(value) : value);
}

double to_host(const Option& option, double value) {
  if (!is_scaled(option)) return value;
  return option.high > option.low ? (value - option.low) / (option.high - option.low) : 0;
}

}  // namespace

void describe(const Filter& filter, const char* package, Version version, f0r_plugin_info* info) {
  constexpr int types[max_clips] = {F0R_PLUGIN_TYPE_FILTER, F0R_PLUGIN_TYPE_MIXER2, F0R_PLUGIN_TYPE_MIXER3};
  info->name = filter.name;
  info->author = package;
  info->plugin_type = types[filter.clips.count - 1];
  info->color_model = F0R_COLOR_MODEL_RGBA8888;
  info->frei0r_version = FREI0R_MAJOR_VERSION;
  info->major_version = version.major_number;
  info->minor_version = version.minor_number;
  info->num_params = count_params(filter);
  info->explanation = filter.description;
}

void describe_param(const Filter& filter, int index, f0r_param_info* info) {
  if (const int64 position = option_of(filter, index); position >= 0) {
    const Option& option = filter.options[position];
    *info = {option.name, is_switch(filter, option) ? F0R_PARAM_BOOL : F0R_PARAM_DOUBLE, option.description};
  }
}

void* construct(const Filter& filter, unsigned width, unsigned height) { return Effect::make(filter, width, height); }

void destruct(void* effect) { delete static_cast<Effect*>(effect); }

// Both types of param that we declare are doubles.
void set_param(void* handle, int index, const void* value) {
  Effect& effect = *static_cast<Effect*>(handle);
  if (const int64 position = option_of(effect.filter, index); position >= 0)
    effect.set(position, from_host(effect.filter.options[position], *static_cast<const double*>(value)));
}

void get_param(void* handle, int index, void* value) {
  Effect& effect = *static_cast<Effect*>(handle);
  if (const int64 position = option_of(effect.filter, index); position >= 0)
    *static_cast<double*>(value) = to_host(effect.filter.options[position], effect.get(position));
}

void update(void* effect, double time, const Pixel* first, const Pixel* second, const Pixel* third, Pixel* result) {
  const Pixel* const frames[max_clips] = {first, second, third};
  static_cast<Effect*>(effect)->update(time, frames, result);
}

}  // namespace aotpack::video::frei0r

#include "plugin.h"

#include <frei0r.h>

#include "effect.h"
#include "params.h"

namespace aotpack::video::frei0r {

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

#include "plugin.h"

#include <frei0r.h>

#include "../instance.h"
#include "canvas.h"
#include "params.h"

#ifdef _WIN32
#include "../../win32.h"
#else
#include <unistd.h>
#endif

namespace aotpack::video::frei0r {
namespace {

constexpr int max_clips = 3;

void complain(const Filter& filter, const Error& error, const char* outcome) {
  const Text line = format("frei0r effect {}: {}\n{}", filter.name, error.text, outcome);
#ifdef _WIN32
  constexpr win32::Dword standard_error = static_cast<win32::Dword>(-12);
  win32::Dword written;
  win32::WriteFile(win32::GetStdHandle(standard_error), line.c_str(), static_cast<win32::Dword>(line.length()),
                   &written, nullptr);
#else
  [[maybe_unused]] const auto written = write(STDERR_FILENO, line.c_str(), line.length());
#endif
}

bool is_packed(const Filter& filter, Binding::Role role, int clip) {
  for (const Binding& binding : filter.bindings)
    if (binding.role == role && (role == Binding::result || binding.index == clip))
      return binding.layout == Layout::packed;
  return false;
}

// frei0r lets only one thread at a time into an effect.
class Effect : public OnHeap {
 public:
  Effect(const Filter& filter, int64 width, int64 height)
      : filter(filter), format_{Family::rgb, DType::uint8, 8, max_planes, 0, 0, width, height} {}
  ~Effect() { delete instance_; }

  bool start(Error& error) {
    if (!values.resize(filter.options.count) || !result_.prepare(format_, is_packed(filter, Binding::result, 0)))
      return error.out_of_memory();
    for (int clip = 0; clip < filter.clips.count; ++clip)
      if (!inputs_[clip].prepare(format_, is_packed(filter, Binding::clip, clip))) return error.out_of_memory();
    for (int64 index = 0; index < values.count(); ++index) values[index] = filter.options[index].preset;
    return reopen(error);
  }

  void update(const Pixel* const* frames, Pixel* result) {
    Error error;
    const bool failed_before = failing_;
    failing_ = !((!is_stale || reopen(error)) && run(frames, result, error));
    ++frame_number_;
    if (!failing_) return;
    is_stale = true;  // so that a device which was lost is opened again
    if (!failed_before) complain(filter, error, "  frames pass through unfiltered until it recovers\n");
    memmove(result, frames[0], format_.width * format_.height * sizeof(Pixel));
  }

  const Filter& filter;
  List<double> values;  // by Filter::options
  bool is_stale = false;

 private:
  // The new instance opens before the old one closes, so the two share the loaded kernels.
  bool reopen(Error& error) {
    List<Values> options;
    if (!options.resize(values.count())) return error.out_of_memory();
    for (int64 index = 0; index < values.count(); ++index)
      if (filter.options[index].kind == Option::param) options[index] = {&values[index], nullptr, 1};
    const Format clips[max_clips] = {format_, format_, format_};
    Instance* const next = new Instance;
    if (!next) return error.out_of_memory();
    const bool opened = next->open({filter, {clips, filter.clips.count}, {options.begin(), options.count()}}, error) &&
                        check_result(next->result(), error);
    delete (opened ? instance_ : next);
    if (opened) instance_ = next;
    is_stale = !opened;
    return opened;
  }

  bool check_result(const Format& result, Error& error) const {
    const bool same_size = result.width == format_.width && result.height == format_.height;
    if (same_size && result.dtype == DType::uint8 && result.family == Family::rgb) return true;
    return error.refuse("the result must be 8-bit RGB of {}x{} pixels, as the frame is", format_.width, format_.height);
  }

  bool run(const Pixel* const* frames, Pixel* result, Error& error) {
    Picture pictures[max_clips];
    for (int clip = 0; clip < filter.clips.count; ++clip) {
      if (!frames[clip]) return error.refuse("the host gave no frame for '{}'", filter.clips[clip].name);
      pictures[clip] = inputs_[clip].read(frames[clip], result);
    }
    Properties none;
    if (!instance_->process(frame_number_, pictures, result_.place(result), none, error)) return false;
    Pixel kept = 0;
    for (int plane = 0; plane < max_planes; ++plane)
      if (!instance_->writes(plane)) kept |= 0xffu << 8 * plane;
    result_.finish(result, frames[0], kept);
    return true;
  }

  const Format format_;
  Instance* instance_ = nullptr;
  Canvas inputs_[max_clips];
  Canvas result_;
  int64 frame_number_ = 0;
  bool failing_ = false;
};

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

void* construct(const Filter& filter, unsigned width, unsigned height) {
  Error error;
  Effect* const effect = new Effect(filter, width, height);
  if (effect ? effect->start(error) : error.out_of_memory()) return effect;
  complain(filter, error, "");
  delete effect;
  return nullptr;
}

void destruct(void* effect) { delete static_cast<Effect*>(effect); }

// Both types of param that we declare are doubles.
void set_param(void* handle, int index, const void* value) {
  Effect& effect = *static_cast<Effect*>(handle);
  if (const int64 position = option_of(effect.filter, index); position >= 0) {
    const double scaled = from_host(effect.filter.options[position], *static_cast<const double*>(value));
    effect.is_stale |= scaled != effect.values[position];  // some hosts set every param for every frame
    effect.values[position] = scaled;
  }
}

void get_param(void* handle, int index, void* value) {
  const Effect& effect = *static_cast<Effect*>(handle);
  if (const int64 position = option_of(effect.filter, index); position >= 0)
    *static_cast<double*>(value) = to_host(effect.filter.options[position], effect.values[position]);
}

void update(void* effect, const Pixel* first, const Pixel* second, const Pixel* third, Pixel* result) {
  const Pixel* const frames[max_clips] = {first, second, third};
  static_cast<Effect*>(effect)->update(frames, result);
}

}  // namespace aotpack::video::frei0r

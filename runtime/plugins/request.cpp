#include "request.h"

#include "../exe/numbers.h"

namespace aotpack::video {
namespace {

bool check_planes(const Values& planes, int count, Error& error) {
  unsigned seen = 0;
  for (int64 index = 0; index < planes.count; ++index) {
    const int64 plane = planes.integers[index];
    if (plane < 0 || plane >= count)
      return error.refuse("'planes' has {}, and the clip's planes are 0 to {}", plane, count - 1);
    if (seen >> plane & 1) return error.refuse("'planes' has {} twice", plane);
    seen |= 1u << plane;
  }
  return true;
}

bool check_option(const Request& request, const Option& option, const Values& values, Error& error) {
  if (!values.given()) return !option.required || error.refuse("'{}' has no default, and must be given", option.name);
  const int planes = request.clips[0].colour_planes();
  if (option.kind == Option::planes) return check_planes(values, planes, error);
  if (const int most = option.is_list ? planes : 1; option.kind != Option::table)
    if (values.count < 1 || values.count > most)
      return error.refuse("'{}' has {} values, and takes one{}", option.name, values.count,
                          most > 1 ? ", or one for each plane" : "");
  for (int64 index = 0; index < values.count; ++index)
    if (!allows(option, values, index))
      return error.refuse("'{}' {} {}, and must be {}", option.name, values.count > 1 ? "has" : "is",
                          number_text(values.real(index)), describe_range(option));
  return true;
}

const char* family_name(Family family) {
  constexpr const char* names[] = {"YUV or RGB", "Gray", "RGB", "YUV"};
  return names[static_cast<int>(family)];
}

const char* type_name(DType dtype) {
  return dtype == DType::uint8     ? "8-bit"
         : dtype == DType::uint16  ? "9- to 16-bit"
         : dtype == DType::float16 ? "half"
                                   : "float";
}

Text samples_of(const Format& clip) {
  return clip.dtype != DType::none && is_float(clip.dtype) ? format("{}", type_name(clip.dtype))
                                                           : format("{}-bit", clip.bits);
}

// "8-bit or float", from a bit for each DType.
Text list_types(unsigned types) {
  Text text;
  for (int type = 0; types >> type; ++type)
    if (types >> type & 1) text.add_item(type_name(static_cast<DType>(type)), types >> type > 1 ? ", " : " or ");
  return text;
}

bool check_clip(const Request& request, int64 index, Error& error) {
  const Clip& clip = request.filter.clips[index];
  const Format &given = request.clips[index], &first = request.clips[0];
  if ((clip.family != Family::any && clip.family != given.family) ||
      (clip.planes && clip.planes != given.planes && clip.planes != given.colour_planes()))
    return error.refuse("'{}' is {}, and must be {}", clip.name, family_name(given.family),
                        family_name(clip.planes == 1 ? Family::gray : clip.family));
  if (given.dtype == first.dtype && given.bits != first.bits)
    return error.refuse("'{}' is {}, and must be {} as '{}' is", clip.name, samples_of(given), samples_of(first),
                        request.filter.clips[0].name);
  for (int plane = given.planes; request.filter.by_plane && plane < first.colour_planes(); ++plane)
    if (is_chosen(request, plane))
      return error.refuse("'{}' is {}, and has no plane {}; give planes=0, or a clip like '{}'", clip.name,
                          family_name(given.family), plane, request.filter.clips[0].name);
  return true;
}

// Whether a variant has only samples in its pictures, and suits the clips before `clips`.
bool suits(const Request& request, const Variant& variant, int64 clips) {
  const Span<const Binding> bindings = request.filter.bindings;
  for (int64 tensor = 0; tensor < bindings.count; ++tensor) {
    const Binding& binding = bindings[tensor];
    const DType dtype = variant.dtypes[tensor];
    if (binding.role == Binding::result && (!is_sample_type(dtype) || dtype != result_type(request, variant)))
      return false;
    if (binding.role != Binding::clip) continue;
    if (!is_sample_type(dtype) || (binding.index < clips && dtype != request.clips[binding.index].dtype)) return false;
  }
  return true;
}

bool check_type(const Request& request, int clip, Error& error) {
  int64 tensor = 0;
  for (const Binding* all = request.filter.bindings.items;
       all[tensor].role != Binding::clip || all[tensor].index != clip;)
    ++tensor;
  unsigned types = 0;
  for (const Variant& variant : request.function().variants) {
    if (suits(request, variant, clip + 1)) return true;
    if (suits(request, variant, clip)) types |= 1u << static_cast<int>(variant.dtypes[tensor]);
  }
  return error.refuse("'{}' is {}, and must be {}", request.filter.clips[clip].name, samples_of(request.clips[clip]),
                      list_types(types));
}

}  // namespace

Text number_text(double number) { return format_real("%.*g", 15, number); }

Text describe_range(const Option& option) {
  if (option.high == infinity)
    return option.low == -infinity ? format("a number") : format("at least {}", number_text(option.low));
  if (option.low == -infinity) return format("at most {}", number_text(option.high));
  return format("from {} to {}", number_text(option.low), number_text(option.high));
}

bool allows(const Option& option, const Values& values, int64 index) {
  const double value = values.real(index);
  if (!(value >= option.low && value <= option.high)) return false;
  return !option.is_integer || values.integers ||
         (absolute(value) < 0x1p63 && value == static_cast<double>(static_cast<int64>(value)));
}

uint64 to_bits(double number, DType dtype) {
  return is_float(dtype) ? from_double(dtype, number) : static_cast<uint64>(static_cast<int64>(number));
}

uint64 Values::bits(int64 index, DType dtype) const {
  return integers && !is_float(dtype) ? static_cast<uint64>(integers[index]) : to_bits(real(index), dtype);
}

bool check_options(const Request& request, Error& error) {
  for (int64 index = 0; index < request.options.count; ++index)
    if (!check_option(request, request.filter.options[index], request.options[index], error)) return false;
  return true;
}

bool is_chosen(const Request& request, int plane) {
  for (int64 index = 0; index < request.options.count; ++index) {
    const Values& values = request.options[index];
    if (request.filter.options[index].kind != Option::planes || !values.given()) continue;
    for (const int64 chosen : Span<const int64>(values.integers, values.count))
      if (chosen == plane) return true;
    return false;
  }
  return true;
}

DType result_type(const Request& request, const Variant& variant) {
  for (int64 tensor = 0; tensor < request.filter.bindings.count; ++tensor)
    if (request.filter.bindings[tensor].role == Binding::result) return variant.dtypes[tensor];
  return request.clips[0].dtype;
}

const Variant* choose_variant(const Request& request, Error& error) {
  for (int clip = 0; clip < request.clips.count; ++clip)
    if (!check_clip(request, clip, error) || !check_type(request, clip, error)) return nullptr;
  const Format& wanted = request.result ? *request.result : request.clips[0];
  const Variant* first = nullptr;
  unsigned types = 0;
  for (const Variant& variant : request.function().variants) {
    if (!suits(request, variant, request.clips.count)) continue;
    if (result_type(request, variant) == wanted.dtype) return &variant;
    types |= 1u << static_cast<int>(result_type(request, variant));
    if (!first) first = &variant;
  }
  if (!request.result) return first;
  error.refuse("'format' is {}, and must be {}", samples_of(wanted), list_types(types));
  return nullptr;
}

}  // namespace aotpack::video

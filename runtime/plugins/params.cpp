// The values of a function's params. Each is the user's argument, or else what the frame says, or else its default.
#include "../exe/numbers.h"
#include "pass.h"

namespace aotpack::video {
namespace {

// A list's last value serves the planes after it.
int64 index_for(const Values& values, int plane) { return plane < values.count ? plane : values.count - 1; }

uint64 default_of(const Param& param, double preset) {
  if (is_float(param.dtype) && preset != 0)
    return to_bits(preset, param.dtype);  // in the host's locale, the text's point may end it
  uint64 bits = 0;
  if (param.default_text) parse_value(param.default_text, param.dtype, bits);
  return bits;
}

bool read_property(const Option& option, const Values& values, const Subject& subject, DType dtype, uint64& bits,
                   Error& error) {
  if (values.count == 0)
    return error.refuse("the frame's {} is no number, and '{}' is one", option.property, option.name);
  if (!subject.by_plane && values.count > 1)
    return error.refuse("the frame's {} has {} values, and '{}' takes one", option.property, values.count, option.name);
  const int64 index = index_for(values, subject.plane);
  if (!allows(option, values, index))
    return error.refuse("the frame's {} is {}, and '{}' must be {}{}", option.property, number_text(values.real(index)),
                        option.name, option.is_integer ? "an integer " : "", describe_range(option));
  bits = values.bits(index, dtype);
  return true;
}

}  // namespace

bool Params::bind(const Request& request, int plane, Error& error) {
  const Span<const Param> declared = request.function().params;
  if (!sources_.resize(declared.count)) return error.out_of_memory();
  for (int64 index = 0; index < declared.count; ++index)
    sources_[index].bits = default_of(declared[index], request.filter.params[index].preset);
  for (int64 index = 0; index < request.options.count; ++index) {
    const Option& option = request.filter.options[index];
    if (option.kind != Option::param) continue;
    const Values& values = request.options[index];
    Source& source = sources_[option.index];
    source.option = &option;
    source.is_given = values.given();
    if (values.given()) source.bits = values.bits(index_for(values, plane), declared[option.index].dtype);
  }
  return true;
}

bool Params::find(const Filter& filter, const Subject& subject, ParamValues& values, Error& error) const {
  const Span<const Param> declared = this_package.functions[filter.function].params;
  if (!values.bits.resize(declared.count) || !values.pointers.resize(declared.count)) return error.out_of_memory();
  for (int64 index = 0; index < declared.count; ++index) {
    const Source& source = sources_[index];
    const Param& param = declared[index];
    uint64& bits = values.bits[index] = source.bits;
    values.pointers[index] = &bits;
    if (source.is_given) continue;
    const char* const property = source.option ? source.option->property : nullptr;
    const Span<const Values> read = subject.frame.properties;
    const Values said = property && read.count ? read[source.option - filter.options.items] : Values{};
    if (said.given()) {
      if (!read_property(*source.option, said, subject, param.dtype, bits, error)) return false;
    } else if (double fact; find_fact(filter.params[index].fact, subject, fact, error)) {
      bits = to_bits(fact, param.dtype);
    } else if (error.failed() || !param.default_text) {
      return error.refuse("the frame has no {}, and '{}' has no default", property ? property : "_Matrix", param.name);
    }
  }
  return true;
}

}  // namespace aotpack::video

// The depth of a job's pictures, from their types and --bits, and the params that a plugin would set from it.
#include "job.h"
#include "numbers.h"

namespace aotpack {
namespace {

// False where the param's default stands.
bool level_of(const Level& level, const Options& options, const Variant& variant, uint64& value) {
  if (level.picture < 0 || (!level.follows && !options.bits)) return false;
  const DType dtype = variant.dtypes[level.picture];
  const int depth = dtype == DType::uint8 ? 8 : options.bits > 8 ? options.bits : 16;
  value = is_float(dtype) ? level.in_floats : level.by_depth[depth - 8];
  return is_float(dtype) || dtype == DType::uint8 || dtype == DType::uint16;
}

}  // namespace

bool suits_depth(const Options& options, const Variant& variant) {
  const DType samples = options.bits == 8 ? DType::uint8 : DType::uint16;
  for (int64 index = 0; index < options.function->tensors.count; ++index)
    if (options.function->tensors[index].is_picture && variant.dtypes[index] == samples) return true;
  return !options.bits;
}

uint64 partial_peak(const Job& job, int64 tensor) {
  const bool is_deep = job.function->tensors[tensor].is_picture && job.variant->dtypes[tensor] == DType::uint16;
  const int fixed = tensor < job.function->input_count ? 0 : job.function->result_bits;
  const int bits = job.bits && fixed ? fixed : job.bits;
  return is_deep && bits > 8 && bits < 16 ? (1u << bits) - 1 : 0;
}

bool check_depth(const Job& job, int64 tensor, Error& error) {
  const uint64 peak = partial_peak(job, tensor);
  for (int64 i = 0; peak && i < job.tensors[tensor].count; ++i)
    if (const uint64 sample = load(job.tensors[tensor], i); sample > peak)
      return error.refuse("'{}' has a sample of {}, and with --bits {} the greatest is {}",
                          job.function->tensors[tensor].name, sample, job.bits, peak);
  return true;
}

void limit_results(const Job& job, const Arrays& tensors) {
  for (int64 index = job.function->input_count; index < tensors.count(); ++index) {
    const uint64 peak = partial_peak(job, index);
    for (int64 i = 0; peak && i < tensors[index].count; ++i)
      if (load(tensors[index], i) > peak) store(tensors[index], i, peak);
  }
}

bool settle_params(const Options& options, Job& job, Error& error) {
  const Span<const Param> params = job.function->params;
  if (!job.param_bits.resize(params.count) || !job.params.resize(params.count)) return error.out_of_memory();
  for (int64 index = 0; index < params.count; ++index) {
    const Param& param = params[index];
    const char* const text = options.params[index] ? options.params[index] : param.default_text;
    uint64& bits = job.param_bits[index];
    job.params[index] = &bits;
    if (!options.params[index] && level_of(param.level, options, *job.variant, bits)) {
      if (is_float(param.dtype)) bits = from_double(param.dtype, static_cast<double>(bits));
      job.levels.add_item(format("{}={}", param.name, format_value(param.dtype, bits)));
    } else if (!text || !parse_value(text, param.dtype, bits)) {
      return error.refuse("the param '{}' has no default for this type: add --in {}=VALUE", param.name, param.name);
    }
  }
  return true;
}

}  // namespace aotpack

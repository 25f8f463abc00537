#include "job.h"

#include "npy.h"
#include "numbers.h"

namespace aotpack {
namespace {

// The file that a tensor is read from, or null.
const char* input_file(const Options& options, int64 index) {
  const char* const given = options.tensors[index];
  return index < options.function->input_count && given && !is_value(given) ? given : nullptr;
}

bool read_files(const Options& options, Job& job, Error& error) {
  for (int64 index = 0; index < job.tensors.count(); ++index) {
    const char* const file = input_file(options, index);
    if (!file) continue;
    const TensorArgument& tensor = job.function->tensors[index];
    View& view = job.tensors[index];
    if (!read_npy(file, view, error)) return false;
    if (view.rank != tensor.shape.count)
      return error.refuse("{} holds {}, and '{}' must have the shape {}", file, describe_view(view), tensor.name,
                          describe_shape(tensor));
  }
  return true;
}

// NumPy has no bfloat16 of its own.
bool stands_in_for(DType held, DType needed) {
  return needed == DType::bfloat16 && (held == DType::uint16 || held == DType::float32);
}

// How far a variant gets through the input files, and how many stand-ins that takes. `reached` is -1 against --type
// or --bits.
struct Fit {
  int64 reached;
  int stand_ins;
};

Fit fit_of(const Variant& variant, const Options& options, const Job& job) {
  for (int64 type = 0; type < options.types.count(); ++type)
    if (options.types[type] != DType::none && options.types[type] != variant.types[type]) return {-1, 0};
  if (!suits_depth(options, variant)) return {-1, 0};
  Fit fit = {0, 0};
  for (; fit.reached < job.tensors.count(); ++fit.reached) {
    const DType held = job.tensors[fit.reached].dtype, needed = variant.dtypes[fit.reached];
    if (!input_file(options, fit.reached) || held == needed) continue;
    if (!stands_in_for(held, needed)) break;
    ++fit.stand_ins;
  }
  return fit;
}

bool choose_variant(const Options& options, Job& job, Error& error) {
  Fit best = {-1, 0};
  for (const Variant& variant : job.function->variants) {
    const Fit fit = fit_of(variant, options, job);
    if (fit.reached < best.reached || (fit.reached == best.reached && fit.stand_ins >= best.stand_ins)) continue;
    best = fit;
    job.variant = &variant;
  }
  if (best.reached == job.tensors.count()) return true;
  if (best.reached < 0 && options.bits)
    return error.refuse("--bits {} is for {} pictures, and this call of {} has none", options.bits,
                        options.bits == 8 ? "uint8" : "uint16", job.function->name);
  if (best.reached < 0) return error.refuse("{} is not built for these types together", job.function->name);

  Text needed;
  unsigned listed = 0;
  for (const Variant& variant : job.function->variants) {
    const unsigned bit = 1u << static_cast<int>(variant.dtypes[best.reached]);
    if (fit_of(variant, options, job).reached < best.reached || (listed & bit)) continue;
    listed |= bit;
    needed.add_item(name_of(variant.dtypes[best.reached]), " or ");
  }
  return error.refuse("{} holds {}, and '{}' must be {}{}", options.tensors[best.reached],
                      name_of(job.tensors[best.reached].dtype), job.function->tensors[best.reached].name, needed,
                      options.bits ? format(" with --bits {}", options.bits) : Text());
}

// Files that disagree with one another are left to the call, which refuses them as it would anyone's tensors.
bool take_sizes_from_files(const Options& options, Job& job, Error& error) {
  for (int64 index = 0; index < job.tensors.count(); ++index) {
    const View& view = job.tensors[index];
    for (int axis = 0; axis < view.rank && input_file(options, index); ++axis) {
      const int64 size = lone_size(job.function->tensors[index].shape[axis]);
      if (size < 0) continue;
      if (options.sizes[size] >= 0 && options.sizes[size] != view.shape[axis])
        return error.refuse("--size {}={} disagrees with {}, which holds {}", job.function->sizes[size].name,
                            options.sizes[size], options.tensors[index], describe_view(view));
      if (job.sizes[size] < 0) job.sizes[size] = view.shape[axis];
    }
  }
  return true;
}

bool an_input_has(const Function& function, int64 size) {
  for (int64 index = 0; index < function.input_count; ++index)
    for (const Dimension& dimension : function.tensors[index].shape)
      if (lone_size(dimension) == size) return true;
  return false;
}

bool choose_sizes(const Options& options, Job& job, Error& error) {
  const Function& function = *job.function;
  bool shrink = options.check;
  for (int64 index = 0; index < job.tensors.count(); ++index) shrink &= !input_file(options, index);
  for (const int64 given : options.sizes) {
    shrink &= given < 0;
    if (!job.sizes.push(given)) return error.out_of_memory();
  }
  if (!take_sizes_from_files(options, job, error)) return false;

  Text guessed;
  bool shrunk = false;
  for (int64 index = 0; index < job.sizes.count(); ++index) {
    const Size& size = function.sizes[index];
    if (job.sizes[index] >= 0) continue;
    job.sizes[index] = shrink || size.typical < 0 ? size.check : size.typical;
    shrunk |= shrink && (size.typical < 0 || size.check < size.typical);
    if (shrink || size.typical >= 0) continue;
    if (!an_input_has(function, index))
      return error.refuse("no input gives the size {}, and the spec has no typical value for it\n  add --size {}=...",
                          size.name, size.name);
    guessed.add_item(size.name);
  }
  if (shrunk) job.size_note = format("the sizes are kept small for --check");
  if (!guessed.empty()) job.size_note = format("the spec has no typical {}, so a small value stands in", guessed);
  return true;
}

bool shape_tensor(Job& job, int64 index, Error& error) {
  const TensorArgument& tensor = job.function->tensors[index];
  View& view = job.tensors[index];
  view.dtype = job.variant->dtypes[index];
  view.rank = static_cast<int>(tensor.shape.count);
  return shape_from_sizes(tensor, job.sizes.begin(), view) ||
         error.refuse("'{}' is too large with {}", tensor.name, describe_sizes(*job.function, job.sizes.begin()));
}

// The elements only shrink, so this works in place.
void make_bfloat16(View& view) {
  const View held = view;
  view.dtype = DType::bfloat16;
  if (held.dtype != DType::float32) return;
  for (int64 i = 0; i < view.count; ++i) store(view, i, from_double(view.dtype, to_double(held.dtype, load(held, i))));
}

}  // namespace

bool plan_job(const Options& options, Job& job, Error& error) {
  job.function = options.function;
  job.bits = options.bits;
  if (!job.tensors.resize(job.function->tensors.count, error) || !read_files(options, job, error) ||
      !choose_variant(options, job, error) || !settle_params(options, job, error) || !choose_sizes(options, job, error))
    return false;
  for (int64 index = 0; index < job.tensors.count(); ++index) {
    if (!input_file(options, index) && !shape_tensor(job, index, error)) return false;
    if (job.tensors[index].dtype != job.variant->dtypes[index]) make_bfloat16(job.tensors[index]);
  }
  return true;
}

bool fill_job(const Options& options, Job& job, Error& error) {
  for (int64 index = 0; index < job.tensors.count(); ++index) {
    if (input_file(options, index)) continue;
    const View& view = job.tensors[index];
    if (!job.tensors.allocate_like(index, view, error)) return false;
    if (index >= job.function->input_count) continue;
    uint64 bits = 0;
    if (!options.tensors[index]) {
      fill_as_usual(options, job, index);
    } else if (parse_value(options.tensors[index], view.dtype, bits)) {
      fill_with(view, bits);
    } else {
      return error.refuse("'{}' is {}, which can't hold {}", job.function->tensors[index].name, name_of(view.dtype),
                          options.tensors[index]);
    }
  }
  for (int64 index = 0; index < job.function->input_count; ++index)
    if (!check_depth(job, index, error)) return false;
  return true;
}

void fill_as_usual(const Options& options, const Job& job, int64 input) {
  const View& view = job.tensors[input];
  if (options.fills_as_antares) return antares_fill->fill(view, input);
  if (const uint64 peak = partial_peak(job, input))
    return fill_between(view, 0, static_cast<double>(peak), seed_of(input));
  fill_randomly(view, seed_of(input));
}

bool run_job_once(Context& context, const Job& job, Error& error) {
  Lease lease(context, error);
  if (!job.tensors.call(lease, *job.function, job.params.begin())) return false;
  limit_results(job, job.tensors);
  return true;
}

bool upload_job(Lease& lease, const Job& job, Arrays& resident) {
  if (lease.error.failed() || !resident.resize(job.tensors.count(), lease.error)) return false;
  for (int64 index = 0; index < job.tensors.count(); ++index)
    if (!resident.allocate_like(index, job.tensors[index], lease.error) ||
        !transfer(lease, resident[index], job.tensors[index]))
      return false;
  return lease.finish();
}

}  // namespace aotpack

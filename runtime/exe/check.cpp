// A device against the cpu reference.
#include "job.h"
#include "numbers.h"
#include "system.h"

namespace aotpack {
namespace {

constexpr int max_reruns = 3;
constexpr double sensitivity_factor = 8;

double tolerance_of(DType precision) {
  if (precision == DType::float16) return 2 * 0x1p-10;
  if (precision == DType::bfloat16) return 2 * 0x1p-7;
  return precision == DType::float64 ? 1e-13 : 1e-5;
}

// We link no math library. Newton's steps, from a guess with half the exponent.
double square_root(double value) {
  double root = bit_cast<double>((bit_cast<uint64>(value) >> 1) + (1023ull << 51));
  for (int step = 0; step < 5; ++step) root = (root + value / root) / 2;
  return root;
}

double finite_rms(const View& view) {
  double largest = 0, squares = 0, count = 0;  // the squares are of value / largest, so that none overflows
  for (int64 i = 0; i < view.count; ++i) {
    const double value = absolute(to_double(view.dtype, load(view, i)));
    if (!is_finite(value)) continue;
    ++count;
    if (value > largest) {
      squares *= (largest / value) * (largest / value);
      largest = value;
    }
    if (value > 0) squares += (value / largest) * (value / largest);
  }
  return largest > 0 ? largest * square_root(squares / count) : 0;
}

double unit_in_last_place(DType dtype, uint64 bits) {
  const double value = to_double(dtype, bits), above = to_double(dtype, bits + 1);
  return absolute((is_finite(above) ? above : to_double(dtype, bits - 1)) - value);
}

// 0 for two NaNs or two like infinities, and not finite where only one is such.
double distance(DType dtype, uint64 a, uint64 b) {
  if (!is_float(dtype)) {
    const bool less = dtype == DType::uint64 ? a < b : static_cast<int64>(a) < static_cast<int64>(b);
    return static_cast<double>(less ? b - a : a - b);
  }
  const double x = to_double(dtype, a), y = to_double(dtype, b);
  return x == y || (x != x && y != y) ? 0 : absolute(x - y);
}

// Fills an output with values far from the right ones, so that an element which is never written can't pass.
void poison(const View& got, const View& want) {
  const DType dtype = got.dtype;
  const uint64 flip = dtype == DType::bool_ ? 1 : 0x55ull << (8 * size_of(dtype) - 8);
  for (int64 i = 0; i < got.count; ++i) {
    const uint64 bits = load(want, i);
    const double value = to_double(dtype, bits);
    store(got, i, !is_float(dtype) ? bits ^ flip : value != value ? 0 : ~0ull);
  }
}

// Moves each finite element but 0 to one of its neighbours. The directions are random, and later rounds reverse
// different halves of them: two elements that are adjacent, or at one place in two inputs, move apart in some round.
void nudge(const View& to, const View& from, int64 input, int round) {
  Random random = {~static_cast<uint64>(input)};
  for (int64 i = 0; i < from.count; ++i) {
    int64 colour = input;
    for (int axis = 0; axis < from.rank; ++axis) colour += i / from.strides[axis] % from.shape[axis];
    const bool up = (random.next() & 1) != ((colour & round) != 0);
    const uint64 bits = load(from, i), neighbour = up ? bits + 1 : bits - 1;
    const double value = to_double(from.dtype, bits);
    store(to, i, value != 0 && is_finite(value) && is_finite(to_double(from.dtype, neighbour)) ? neighbour : bits);
  }
}

struct Differences {
  int64 count = 0;  // of those too large
  int64 first = 0;
  double allowed = 0;  // at the first
  double largest = 0;  // of the finite ones
};

Differences differences(const View& got, const View& want, DType precision, const double* sensitivity) {
  const DType dtype = got.dtype;
  const bool exact = precision == DType::none;
  const double rms = exact || !is_float(dtype) ? 0 : finite_rms(want);
  Differences found;
  for (int64 i = 0; i < got.count; ++i) {
    const uint64 wanted = load(want, i);
    const double difference = distance(dtype, load(got, i), wanted), value = to_double(dtype, wanted);
    if (difference == 0) continue;
    if (is_finite(difference) && difference > found.largest) found.largest = difference;

    double allowed = exact || dtype == DType::bool_ || is_float(dtype) ? 0 : 1;
    if (!exact && is_float(dtype) && is_finite(value))
      allowed =
          unit_in_last_place(dtype, wanted) + tolerance_of(precision) * absolute(value) + tolerance_of(precision) * rms;
    if (!exact && sensitivity) allowed += sensitivity_factor * sensitivity[i];
    if (difference <= allowed || !is_finite(allowed)) continue;
    if (found.count++ == 0) found.first = i, found.allowed = allowed;
  }
  return found;
}

// Where `=.` writes an element more than once, any writer may win. So the reference takes the one nearest to what the
// device gave, and the statements after it see the same.
struct Writers : Arbiter {
  const Arrays& tensors;
  const Arrays* device;  // null until it has run: the last writer wins
  int64 first_output;
  Error& error;
  Arrays written = {};  // bool, for the outputs that are scattered into
  bool repeated = false;

  static bool choose(Arbiter& base, const void* place, const void* value) {
    Writers& self = static_cast<Writers&>(base);
    for (int64 index = self.first_output; index < self.tensors.count(); ++index) {
      const View& view = self.tensors[index];
      const uint64 offset = bit_cast<uint64>(place) - bit_cast<uint64>(view.data);
      if (offset < static_cast<uint64>(view.bytes())) return self.prefers(index, offset / size_of(view.dtype), value);
    }
    return true;
  }

  bool prefers(int64 index, int64 element, const void* value) {
    View model = tensors[index];
    if (!written[index].data) {
      model.dtype = DType::bool_;
      if (!written.allocate_like(index, model, error)) return true;
      fill_with(written[index], 0);
    }
    const bool is_first = !load(written[index], element);
    store(written[index], element, 1);
    repeated |= !is_first;
    if (is_first || !device) return true;
    model.data = static_cast<char*>(const_cast<void*>(value));
    const uint64 got = load((*device)[index], element);
    const double before = distance(model.dtype, load(tensors[index], element), got);
    return !is_finite(before) || distance(model.dtype, load(model, 0), got) <= before;
  }
};

Text describe_index(const View& view, int64 flat) {
  int64 index[max_rank] = {};
  for (int axis = view.rank - 1; axis >= 0; flat /= view.shape[axis--]) index[axis] = flat % view.shape[axis];
  return list_numbers(index, view.rank);
}

}  // namespace

// `tensors` gets outputs if it has none, and borrows the inputs that it lacks.
bool Check::run_reference(Arrays& tensors) {
  if (!tensors.resize(job_.tensors.count(), error_)) return false;
  for (int64 index = job_.function->input_count; index < tensors.count(); ++index) {
    if (!tensors[index].data && !tensors.allocate_like(index, job_.tensors[index], error_)) return false;
    fill_with(tensors[index], tensors[index].dtype == DType::bool_ ? 1 : 0x7f7f7f7f7f7f7f7f);
  }
  Writers writers = {
      {Writers::choose}, tensors, has_run_device_ ? &job_.tensors : nullptr, job_.function->input_count, error_};
  if (!writers.written.resize(tensors.count(), error_)) return false;
  Lease lease(cpu_, error_);
  lease.arbiter = &writers;
  if (!tensors.call(lease, reference_ ? *reference_ : *job_.function, job_.params.begin(), &job_.tensors)) return false;
  limit_results(job_, tensors);
  has_repeated_writes_ |= writers.repeated;
  return true;
}

bool Check::run(Context& context) {
  const Function& function = *job_.function;
  has_run_device_ = false;
  if (!run_reference(wanted_)) return false;
  for (int64 index = function.input_count; index < wanted_.count(); ++index)
    poison(job_.tensors[index], wanted_[index]);

  Arrays resident(context.device);
  Lease lease(context, error_);
  if (!upload_job(lease, job_, resident) || !resident.call(lease, function, job_.params.begin())) return false;
  for (int64 index = function.input_count; index < resident.count(); ++index)
    if (!transfer(lease, job_.tensors[index], resident[index])) return false;
  has_run_device_ = true;
  if (!lease.finish() || (has_repeated_writes_ && !run_reference(wanted_))) return false;
  limit_results(job_, job_.tensors);
  return true;
}

// Where a sum cancels or a function is steep, one rounding in an input moves the answer by more than the tolerance.
bool Check::measure_sensitivity(int round) {
  const int64 count = job_.tensors.count(), inputs = job_.function->input_count;
  Arrays nudged;
  if (!nudged.resize(count, error_) || !sensitivity_.resize(count, error_)) return false;
  for (int64 index = 0; index < inputs; ++index) {
    if (!is_float(job_.tensors[index].dtype)) continue;
    if (!nudged.allocate_like(index, job_.tensors[index], error_)) return false;
    nudge(nudged[index], job_.tensors[index], index, round);
  }
  if (!run_reference(nudged)) {
    if (error_.status != Status::out_of_range) return false;
    error_ = {};  // the nudge took an index past its end, so this round excuses nothing
    return true;
  }

  for (int64 index = inputs; index < count; ++index) {
    const View& want = wanted_[index];
    if (!sensitivity_[index].data) {
      View model = want;
      model.dtype = DType::float64;
      if (!sensitivity_.allocate_like(index, model, error_)) return false;
      fill_with(sensitivity_[index], 0);
    }
    double* const moved = reinterpret_cast<double*>(sensitivity_[index].data);
    for (int64 i = 0; i < want.count; ++i) {
      const uint64 answer = load(nudged[index], i);
      const double change = distance(want.dtype, answer, load(want, i));
      // A step to or from NaN or infinity excuses only a device that took the same step.
      if (is_finite(change) ? change > moved[i] : distance(want.dtype, answer, load(job_.tensors[index], i)) == 0)
        moved[i] = change;
    }
  }
  return true;
}

bool Check::compare() {
  const Function& function = *job_.function;
  bool has_float_input = false;
  for (int64 index = 0; index < function.input_count; ++index) has_float_input |= is_float(job_.tensors[index].dtype);

  int reruns = 0;
  for (int64 index = function.input_count; index < wanted_.count(); ++index) {
    const char* const name = function.tensors[index].name;
    const View &got = job_.tensors[index], &want = wanted_[index];
    const DType precision = job_.variant->precisions[index - function.input_count];
    Differences found = differences(got, want, precision, nullptr);
    const int64 past_tolerance = found.count;
    for (int round = 0; found.count > 0 && precision != DType::none && has_float_input && round < max_reruns; ++round) {
      if (round == reruns && !measure_sensitivity(reruns++)) return false;
      found = differences(got, want, precision, reinterpret_cast<const double*>(sensitivity_[index].data));
    }
    if (found.count > 0)
      return error_.refuse("check failed: {} of {} elements of '{}' are wrong\n  {}{} is {}, and the cpu gives {}; {}",
                           found.count, got.count, name, name, describe_index(got, found.first),
                           format_value(got.dtype, load(got, found.first)),
                           format_value(got.dtype, load(want, found.first)),
                           found.allowed > 0 ? format("they may differ by {}", format_real("%.*g", 3, found.allowed))
                                             : format("they must be equal"));
    if (reference_) continue;
    if (found.largest == 0 && past_tolerance == 0) {
      print_line("check: {} equals the cpu's", name);
    } else {
      print_line("check: {} is within {} of the cpu's", name, format_real("%.*g", 3, found.largest));
    }
    if (past_tolerance > 0)
      print_line("note: {} elements of {} pass only because nudging the inputs by one ULP moves them about as far",
                 past_tolerance, name);
  }
  if (reference_) return true;
  if (has_repeated_writes_) print_line("note: `=.` writes some elements more than once, and any writer is accepted");
  print_line("check: passed");
  return true;
}

}  // namespace aotpack

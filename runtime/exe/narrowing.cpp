// Finds fills that keep a function's indices in range. An index may be any function of data, so this tries them.
// First every input gets one value with which the call passes. Then each in turn grows from there as far as it can.
// An end is tried as the value of all elements: noise could pass by luck, while the inputs after it read little of it.
#include "job.h"
#include "numbers.h"

namespace aotpack {
namespace {

constexpr int64 float_steps = 128;  // in 1
constexpr int max_mixed_inputs = 6;

// 1 comes first, because a mask or a factor of 0 would hide another input's indices.
constexpr int64 starts[] = {1, 0, 2, -1, 3, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 1024, 4096, 32768, -16, -128};

// With both ends, in steps of its input.
struct Interval {
  int64 low;
  int64 high;

  int64 nearest(int64 value) const { return value < low ? low : value > high ? high : value; }
};

struct Input {
  int64 tensor;
  int64 steps;      // in 1
  Interval usual;   // of its usual fill
  Interval widest;  // that it may grow to
  Interval held;
  bool holds_usual;
};

Input input_of(const Job& job, int64 tensor) {
  const DType dtype = job.tensors[tensor].dtype;
  if (is_float(dtype))
    return {tensor, float_steps, {-float_steps, float_steps}, {-32768 * float_steps, 32768 * float_steps}, {}, true};
  const bool is_signed = code_of(dtype) == signed_code;
  const auto of_bits = [&](int bits) { return Interval{is_signed ? -(1ll << bits) : 0, (1ll << bits) - 1}; };
  if (size_of(dtype) > 2) return {tensor, 1, of_bits(20), of_bits(31), {}, true};
  Interval all = of_bits(dtype == DType::bool_ ? 1 : 8 * size_of(dtype) - is_signed);
  if (const uint64 peak = partial_peak(job, tensor)) all.high = static_cast<int64>(peak);
  return {tensor, 1, all, all, {}, true};
}

double value_at(const Input& input, int64 step) { return static_cast<double>(step) / static_cast<double>(input.steps); }

class Narrowing {
 public:
  Narrowing(const Options& options, Job& job, Span<Context* const> contexts, Error& error)
      : options_(options), job_(job), contexts_(contexts), error_(error) {}

  // Masks and other narrow types come first, so that they are in use while the rest grow.
  bool list_inputs() {
    for (int size = 0; size <= 8; ++size)
      for (int64 tensor = 0; tensor < job_.function->input_count; ++tensor) {
        const View& view = job_.tensors[tensor];
        if (options_.tensors[tensor] || view.count == 0) continue;
        if ((view.dtype == DType::bool_ ? 0 : size_of(view.dtype)) != size) continue;
        if (!inputs_.push(input_of(job_, tensor))) return false;
      }
    return inputs_.count() > 0;
  }

  bool find_start() {
    if (passes_from([](int64) { return 1; }) || passes_from([](int64) { return 0; })) return true;
    const int64 count = inputs_.count(), mixed = count < max_mixed_inputs ? count : max_mixed_inputs;
    for (int64 zeros = 1; zeros < (1 << mixed) - 1; ++zeros)
      if (passes_from([&](int64 at) { return 1 - (zeros >> at % mixed & 1); })) return true;
    for (const int64 start : Span<const int64>(starts + 2, sizeof starts / sizeof *starts - 2)) {
      if (passes_from([&](int64) { return start; })) return true;
      for (int64 odd = 0; count > 1 && odd < count; ++odd)
        for (const int64 others : Span<const int64>(starts, 2))
          if (passes_from([&](int64 at) { return at == odd ? start : others; })) return true;
    }
    return false;
  }

  void widen_all() {
    for (Input& input : inputs_) widen(input);
  }

  Text names() const {
    Text text;
    for (const Input& input : inputs_) text.add_item(job_.function->tensors[input.tensor].name);
    return text;
  }

  Text describe() const {
    Text text;
    for (const Input& input : inputs_) {
      if (input.holds_usual) continue;
      const auto number = [&](int64 step) { return format_real("%.*g", 12, value_at(input, step)); };
      const Text low = number(input.held.low), high = number(input.held.high);
      text.add_item(format(input.held.low == input.held.high ? "{} with {}" : "{} from {} to {}",
                           job_.function->tensors[input.tensor].name, low, high));
    }
    return format("to keep indices in range, the fill has {}", text);
  }

 private:
  // After any other failure, nothing passes.
  bool passes() {
    for (Context* const context : contexts_) {
      Error outcome;
      if (error_.failed()) return false;
      if (run_job_once(*context, job_, outcome)) continue;
      return outcome.status != Status::out_of_range && error_.fail(outcome.status, "{}", outcome.text);
    }
    return true;
  }

  void hold(Input& input, Interval interval) {
    input.held = interval;
    input.holds_usual = false;
    fill_between(job_.tensors[input.tensor], value_at(input, interval.low), value_at(input, interval.high),
                 seed_of(input.tensor));
  }

  bool passes_with(Input& input, Interval interval) {
    if (error_.failed()) return false;
    hold(input, interval);
    return passes();
  }

  bool passes_at(Input& input, int64 step) { return passes_with(input, {step, step}); }

  template <typename Start>
  bool passes_from(Start start_of) {
    bool has_changed = false;
    for (int64 at = 0; at < inputs_.count() && !error_.failed(); ++at) {
      Input& input = inputs_[at];
      const int64 step = input.widest.nearest(start_of(at) * input.steps);
      if (!input.holds_usual && input.held.low == step) continue;
      hold(input, {step, step});
      has_changed = true;
    }
    return has_changed && passes();
  }

  bool passes_as_usual(Input& input) {
    if (!passes_at(input, input.usual.high) || !passes_at(input, input.usual.low)) return false;
    fill_as_usual(options_, job_, input.tensor);
    input.holds_usual = true;
    return passes();
  }

  void widen(Input& input) {
    const int64 start = input.held.low;
    if (passes_as_usual(input)) return;
    Interval found = {end_of(input, start, -1), end_of(input, start, 1)};
    // Values that pass one at a time may not pass together, as in a difference of neighbours.
    while (!passes_with(input, found) && found.low < found.high && !error_.failed())
      found = {start - (start - found.low) / 2, start + (found.high - start) / 2};
  }

  // The last step that passes, going one way from one that does.
  int64 end_of(Input& input, int64 start, int64 way) {
    const int64 limit = way > 0 ? input.widest.high : input.widest.low;
    if (limit == start) return start;
    if (passes_at(input, limit)) {
      const int64 usual = way > 0 ? input.usual.high : input.usual.low;
      return way * usual > way * start ? usual : start;
    }
    int64 good = 0, bad = way * (limit - start);  // distances from the start
    const auto probe = [&](int64 distance) {
      if (distance > good && distance < bad) (passes_at(input, start + way * distance) ? good : bad) = distance;
    };
    // An end is most often near 0, or near the end of some axis.
    probe(way * -start);
    for (int64 tensor = 0; way > 0 && tensor < job_.tensors.count(); ++tensor)
      for (int axis = 0; axis < job_.tensors[tensor].rank; ++axis)
        probe((job_.tensors[tensor].shape[axis] - 1) * input.steps - start);
    for (int64 stride = 1; good + stride < bad; stride *= 2) probe(good + stride);
    while (bad - good > 1) probe(good + (bad - good) / 2);
    return start + way * good;
  }

  const Options& options_;
  Job& job_;
  const Span<Context* const> contexts_;
  Error& error_;
  List<Input> inputs_;
};

}  // namespace

bool narrow_fills(const Options& options, Job& job, Span<Context* const> contexts, Error& error) {
  Error other;
  Narrowing narrowing(options, job, contexts, other);
  if (error.status != Status::out_of_range || !narrowing.list_inputs()) return false;
  if (narrowing.find_start()) {
    narrowing.widen_all();
    job.fill_note = narrowing.describe();
  } else if (!other.failed()) {
    other.fail(error.status, "{}\n  no fill of {} that was tried keeps it in range; give data that does with --in",
               error.text, narrowing.names());
  }
  error = static_cast<Error&&>(other);
  return !error.failed();
}

}  // namespace aotpack

// What a script asks of a filter, the checks that need no sizes, and what a frame says besides its samples.
#pragma once

#include "picture.h"

namespace aotpack::video {

// What was given for an option: reals, or integers where it takes those. With neither, it has its default.
struct Values {
  const double* reals;
  const int64* integers;
  int64 count;

  bool given() const { return reals || integers; }
  double real(int64 index) const { return reals ? reals[index] : static_cast<double>(integers[index]); }

  // As an element of that type.
  uint64 bits(int64 index, DType dtype) const;
};

struct Request {
  const Filter& filter;
  Span<const Format> clips;
  Span<const Values> options;      // by Filter::options
  const char* device = nullptr;    // null stands for $AOTPACK_DEVICE, or else auto
  const Format* result = nullptr;  // only for its type and bits, where the filter leaves those open

  const Function& function() const { return this_package.functions[filter.function]; }
};

// Whether one of the values is in the option's range, and whole if it must be.
bool allows(const Option& option, const Values& values, int64 index);

Text number_text(double number);

// As in "from 0 to 10".
Text describe_range(const Option& option);

bool check_options(const Request& request, Error& error);

// Whether `planes` names this plane of the first clip, or wasn't given.
bool is_chosen(const Request& request, int plane);

// Checks the clips' families and planes, and finds the variant for their types. Null on failure.
const Variant* choose_variant(const Request& request, Error& error);

// The type of the result's samples in a variant.
DType result_type(const Request& request, const Variant& variant);

// An element of a type that can hold the number.
uint64 to_bits(double number, DType dtype);

// How a frame's samples are to be read. The defaults stand for a frame that doesn't say.
struct Tags {
  static constexpr int64 unspecified = 2;  // of H.273's matrices and primaries

  int64 matrix = unspecified;
  int64 primaries = unspecified;
  enum Range { usual, limited, full } range = usual;
  int64 chroma_location = 0;  // H.273's: left, centre, top left, top, bottom left, bottom
  enum Scan { progressive, interlaced, top_field, bottom_field } scan = progressive;
};

struct Frame {
  int64 number = 0;
  Tags tags = {};                      // the first clip's
  Span<const Values> properties = {};  // by Filter::options; empty where the host has none
};

// What one call of the function is about.
struct Subject {
  const Frame& frame;
  const Format& clip;
  const Format& result;
  bool by_plane;
  int plane;
};

// False where the frame doesn't say. It also fails where the frame says something that has no such value.
bool find_fact(Fact fact, const Subject& subject, double& value, Error& error);

}  // namespace aotpack::video

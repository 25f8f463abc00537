// The tables that describe a package's functions as video filters, for any plugin host.
#pragma once

#include "../package.h"

namespace aotpack::video {

constexpr double infinity = __builtin_huge_val();

enum class Family { any, gray, rgb, yuv };

struct Clip {
  const char* name;
  Family family;
  int planes;  // 0 for any number
};

// Which planes of a clip a tensor holds.
enum class Layout {
  each,     // [H, W], with a call for each plane
  one,      // [H, W]
  stacked,  // [C, H, W]
  packed,   // [H, W, C]
};

// What one of the function's tensors stands for. A picture's further leading axes are a window of frames, then 1s.
struct Binding {
  enum Role { clip, result, table, property } role;
  int index;  // of the clip; or for a table, of its option
  Layout layout;
  int plane;  // for Layout::one
  bool has_window;
  int solved_size;  // that a table's length gives, or -1
  const char* property_name;
};

// What the plugin sets a param to, where the user doesn't. docs/plugins.md defines each.
enum class Fact {
  none,
  peak,
  result_peak,
  neutral,
  black,
  white,
  chroma_span,
  kr,
  kb,
  siting_x,
  siting_y,
  fields,
  is_chroma,
  plane,
  frame,
};

// What a param is where no argument gives it.
struct Fallback {
  Fact fact;
  double preset;  // its default, or 0
};

// An argument of the filter that is a number, or a list of them.
struct Option {
  const char* name;
  enum Kind { param, table, size, width, height, radius, planes } kind;
  int index;  // of the param, tensor or size
  bool is_integer;
  bool is_list;
  bool required;
  double preset;  // the default, for a param, size or radius that isn't required
  double low;
  double high;
  const char* description;
  const char* property;  // of the frame, which gives a param that the user leaves out; or null
  int clip;              // whose frame that is
};

// How the result's samples are shaped, beside the first clip's.
enum class Aspect {
  keep,   // alike, as in a crop
  scale,  // so that the whole picture keeps its shape
  turn,   // as `scale`, with the axes exchanged
};

// A change to one of the frame properties that the result inherits.
struct Edit {
  const char* name;
  enum Kind { drop, integer, real, param } kind;
  double value;  // the number, or the param's index
};

struct Filter {
  const char* name;
  const char* description;
  int function;  // in this_package
  bool by_plane;
  Span<const Clip> clips;
  const Clip* result;            // null where the first clip passes through
  int bits;                      // of a uint16 result, or 0
  bool chooses_type;             // whether the clips' types leave the result's open
  Span<const Binding> bindings;  // by Function::tensors
  Span<const Fallback> params;   // by Function::params
  Span<const Option> options;
  Aspect aspect;
  Span<const Edit> edits;
};

// Generated code defines it.
extern const Span<const Filter> package_filters;

}  // namespace aotpack::video

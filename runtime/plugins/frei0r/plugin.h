// What the generated entry points of a frei0r plugin call. They can't include frei0r.h, which declares them without
// the attribute that exports them.
#pragma once

#include "../filter.h"

struct f0r_plugin_info;
struct f0r_param_info;

namespace aotpack::video::frei0r {

using Pixel = unsigned;  // the bytes R, G, B and A

struct Version {
  int major_number;
  int minor_number;
};

// Hosts call these for every installed plugin. They touch no GPU.
void describe(const Filter& filter, const char* package, Version version, f0r_plugin_info* info);
void describe_param(const Filter& filter, int index, f0r_param_info* info);

// Null on failure, after a line on standard error: frei0r has no other way to say why.
void* construct(const Filter& filter, unsigned width, unsigned height);
void destruct(void* effect);

void set_param(void* effect, int index, const void* value);
void get_param(void* effect, int index, void* value);

// A frame that fails is the first input, unchanged.
void update(void* effect, double time, const Pixel* first, const Pixel* second, const Pixel* third, Pixel* result);

}  // namespace aotpack::video::frei0r

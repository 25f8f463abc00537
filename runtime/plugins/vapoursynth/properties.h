// VapourSynth's frame properties.
//
// The range has two names: _Range, where 1 is full, and the older _ColorRange, where 0 is. Cores that know both keep
// one value under the two. Either name works here on any core.
#pragma once

#include <VapourSynth4.h>

#include "../instance.h"

namespace aotpack::video::vapoursynth {

// It has no values where it isn't a number. They last as long as the map.
Values read_property(const VSAPI& api, const VSMap* map, const char* name);

Tags read_tags(const VSAPI& api, const VSMap* map);

void set_property(const VSAPI& api, VSMap* map, const Property& property);

// Makes the properties that a result has inherited true of its own format and size.
void correct_properties(const VSAPI& api, VSMap* map, const Format& from, const Format& to, Aspect aspect);

}  // namespace aotpack::video::vapoursynth

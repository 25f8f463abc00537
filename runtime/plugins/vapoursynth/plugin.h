// What the generated entry point of a VapourSynth plugin calls.
#pragma once

#include <VapourSynth4.h>

#include "../filter.h"

namespace aotpack::video::vapoursynth {

// Declares package_filters. It touches no GPU: VapourSynth loads every installed plugin for every script.
void register_filters(VSPlugin* plugin, const VSPLUGINAPI* api);

}  // namespace aotpack::video::vapoursynth

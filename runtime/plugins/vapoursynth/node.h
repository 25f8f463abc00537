// A filter in a script: the clips that it holds, and how it makes a frame and its properties.
#pragma once

#include <VapourSynth4.h>

#include "../instance.h"

namespace aotpack::video::vapoursynth {

struct Node : OnHeap {
  const Filter& filter;
  const VSAPI& api;
  List<VSNode*> clips = {};
  VSVideoInfo info = {};
  Instance instance = {};

  ~Node() {
    for (VSNode* const clip : clips) api.freeNode(clip);
  }
};

// A VSFilterGetFrame, for a Node.
const VSFrame* VS_CC get_frame(int number, int reason, void* node, void** frame_data, VSFrameContext* context,
                               VSCore* core, const VSAPI* api);

// It has no values where it isn't a number. They last as long as the map.
Values read_property(const VSAPI& api, const VSMap* map, const char* name);

Tags read_tags(const VSAPI& api, const VSMap* map);

void set_property(const VSAPI& api, VSMap* map, const Property& property);

// Makes the properties that a result has inherited true of its own format and size.
void correct_properties(const VSAPI& api, VSMap* map, const Format& from, const Format& to, Aspect aspect);

}  // namespace aotpack::video::vapoursynth

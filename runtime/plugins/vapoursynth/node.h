// A filter in a script: the clips that it holds, and how it makes a frame.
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

}  // namespace aotpack::video::vapoursynth

#include "node.h"

namespace aotpack::video::vapoursynth {
namespace {

// Calls `visit(clip, frame number)` for each frame that a result needs, in order. A clip's ends repeat.
template <typename Visit>
void for_each_input(const Node& node, int number, const Visit& visit) {
  for (int index = 0; index < node.clips.count(); ++index) {
    const int64 window = node.instance.window(index), last = node.api.getVideoInfo(node.clips[index])->numFrames - 1;
    for (int64 wanted = number - window / 2; wanted < number - window / 2 + window; ++wanted)
      visit(node.clips[index], static_cast<int>(wanted < 0 ? 0 : wanted > last ? last : wanted));
  }
}

struct Inputs {
  const VSAPI& api;
  List<const VSFrame*> frames = {};
  List<Picture> pictures = {};

  ~Inputs() {
    for (const VSFrame* const frame : frames) api.freeFrame(frame);
  }

  // Takes over the reference.
  bool add(const VSFrame* frame) {
    const VSVideoFormat& format = *api.getVideoFrameFormat(frame);
    Picture picture = {};
    for (int plane = 0; plane < format.numPlanes; ++plane)
      picture.planes[plane] = {const_cast<uint8_t*>(api.getReadPtr(frame, plane)), api.getStride(frame, plane),
                               format.bytesPerSample};
    if (pictures.push(picture) && frames.push(frame)) return true;
    api.freeFrame(frame);
    return false;
  }
};

// It has the source's properties, and shares with it the planes that the filter leaves alone.
VSFrame* new_result(const Node& node, const VSFrame* source, VSCore* core, Picture& picture) {
  const VSVideoFormat& format = node.info.format;
  const int planes[] = {0, 1, 2};
  const VSFrame* shared[3] = {};
  for (int plane = 0; plane < format.numPlanes; ++plane) shared[plane] = node.instance.writes(plane) ? nullptr : source;
  VSFrame* const frame =
      node.api.newVideoFrame2(&format, node.info.width, node.info.height, shared, planes, source, core);
  for (int plane = 0; plane < format.numPlanes; ++plane)
    if (!shared[plane])
      picture.planes[plane] = {node.api.getWritePtr(frame, plane), node.api.getStride(frame, plane),
                               format.bytesPerSample};
  return frame;
}

// By option, from the frame of its clip that has the result's number.
bool read_properties(const Node& node, const Inputs& inputs, List<Values>& properties) {
  for (const Option& option : node.filter.options) {
    int64 place = node.instance.window(option.clip) / 2;
    for (int clip = 0; clip < option.clip; ++clip) place += node.instance.window(clip);
    const VSMap* const map = node.api.getFramePropertiesRO(inputs.frames[place]);
    if (!properties.push(option.property ? read_property(node.api, map, option.property) : Values{})) return false;
  }
  return true;
}

const VSFrame* make_frame(const Node& node, int number, VSFrameContext* context, VSCore* core, Error& error) {
  const VSAPI& api = node.api;
  Inputs inputs = {api};
  for_each_input(node, number, [&](VSNode* clip, int wanted) {
    if (!inputs.add(api.getFrameFilter(wanted, clip, context))) error.out_of_memory();
  });
  List<Values> read;
  if (error.failed() || !(read_properties(node, inputs, read) || error.out_of_memory())) return nullptr;

  const VSFrame* const source = inputs.frames[node.instance.window(0) / 2];
  const Tags tags = read_tags(api, api.getFramePropertiesRO(source));
  Picture picture = {};
  VSFrame* const frame = new_result(node, source, core, picture);
  Properties properties;
  if (!node.instance.process({number, tags, read}, inputs.pictures.begin(), picture, properties, error)) {
    api.freeFrame(frame);
    return nullptr;
  }
  VSMap* const map = api.getFramePropertiesRW(frame);
  correct_properties(api, map, node.instance.clip(), node.instance.result(), node.filter.aspect);
  for (const Property& property : properties.items) set_property(api, map, property);
  return frame;
}

}  // namespace

const VSFrame* VS_CC get_frame(int number, int reason, void* data, void**, VSFrameContext* context, VSCore* core,
                               const VSAPI* api) {
  const Node& node = *static_cast<const Node*>(data);
  if (reason == arInitial)
    for_each_input(node, number, [&](VSNode* clip, int wanted) { api->requestFrameFilter(wanted, clip, context); });
  if (reason != arAllFramesReady) return nullptr;
  Error error;
  const VSFrame* const frame = make_frame(node, number, context, core, error);
  if (!frame) api->setFilterError(format("{}: {}", node.filter.name, error.text).c_str(), context);
  return frame;
}

}  // namespace aotpack::video::vapoursynth

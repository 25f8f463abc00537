#include "plugin.h"

#include "node.h"

namespace aotpack::video::vapoursynth {
namespace {

constexpr int colour_families[] = {cfUndefined, cfGray, cfRGB, cfYUV};  // by Family

Format read_format(const VSVideoFormat& format, int width, int height) {
  int family = 0;
  while (colour_families[family] != format.colorFamily) ++family;
  const DType dtype = find_dtype(format.sampleType == stFloat ? float_code : unsigned_code, 8 * format.bytesPerSample);
  return {static_cast<Family>(family),
          is_sample_type(dtype) ? dtype : DType::none,
          format.bitsPerSample,
          format.numPlanes,
          format.subSamplingW,
          format.subSamplingH,
          width,
          height};
}

bool read_clips(Node& node, const VSMap* in, List<Format>& formats, Error& error) {
  if (!node.clips.resize(node.filter.clips.count)) return error.out_of_memory();
  for (int64 index = 0; index < node.clips.count(); ++index) {
    const char* const name = node.filter.clips[index].name;
    node.clips[index] = node.api.mapGetNode(in, name, 0, nullptr);
    const VSVideoInfo& info = *node.api.getVideoInfo(node.clips[index]);
    if (info.format.colorFamily == cfUndefined || info.width == 0)
      return error.refuse("'{}' changes from frame to frame, and must have one format and size", name);
    if (!formats.push(read_format(info.format, info.width, info.height))) return error.out_of_memory();
  }
  return true;
}

Values read_values(const VSAPI& api, const VSMap* in, const Option& option) {
  static constexpr int64 nothing[1] = {};
  const int count = api.mapNumElements(in, option.name);
  if (count <= 0) return {nullptr, count == 0 ? nothing : nullptr, 0};
  if (!option.is_integer) return {api.mapGetFloatArray(in, option.name, nullptr), nullptr, count};
  return {nullptr, reinterpret_cast<const int64*>(api.mapGetIntArray(in, option.name, nullptr)), count};
}

Text name_of(const VSAPI& api, const VSVideoFormat& video_format) {
  char name[32] = {};
  api.getVideoFormatName(&video_format, name);
  return format("{}", name);
}

bool describe_result(Node& node, const VSVideoFormat* wanted, VSCore* core, Error& error) {
  const Format& result = node.instance.result();
  node.info = *node.api.getVideoInfo(node.clips[0]);
  node.info.width = static_cast<int>(result.width);
  node.info.height = static_cast<int>(result.height);
  VSVideoFormat& format = node.info.format;
  if (result.planes > 3 || !node.api.queryVideoFormat(&format, colour_families[static_cast<int>(result.family)],
                                                      is_float(result.dtype) ? stFloat : stInteger, result.bits,
                                                      result.shift_x, result.shift_y, core))
    return error.refuse("VapourSynth has no format for the result's {} planes", result.planes);
  return !wanted || memcmp(wanted, &format, sizeof format) == 0 ||
         error.refuse("'format' is {}, and chooses only the depth: the result would be {}", name_of(node.api, *wanted),
                      name_of(node.api, format));
}

bool open(Node& node, const VSMap* in, VSCore* core, Error& error) {
  const VSAPI& api = node.api;
  List<Format> clips;
  List<Values> options;
  if (!read_clips(node, in, clips, error)) return false;
  for (const Option& option : node.filter.options)
    if (!options.push(read_values(api, in, option))) return error.out_of_memory();

  int absent = 0;
  const char* const device = api.mapGetData(in, "device", 0, &absent);
  const bool has_format = node.filter.chooses_type && api.mapNumElements(in, "format") > 0;
  VSVideoFormat wanted = {};
  if (has_format) {
    const int64 id = api.mapGetInt(in, "format", 0, nullptr);
    if (id >> 32 || !api.getVideoFormatByID(&wanted, static_cast<uint32_t>(id), core) || wanted.numPlanes == 0)
      return error.refuse("'format' is {}, and must be a format such as vs.RGBS", id);
  }
  const Format result = read_format(wanted, 0, 0);
  const Request request = {node.filter, clips, options, device, has_format ? &result : nullptr};
  return node.instance.open(request, error) && describe_result(node, has_format ? &wanted : nullptr, core, error);
}

// Knowing that no frame is asked for twice, VapourSynth doesn't cache the clip.
bool list_dependencies(const Node& node, List<VSFilterDependency>& dependencies, Error& error) {
  for (int index = 0; index < node.clips.count(); ++index) {
    VSNode* const clip = node.clips[index];
    const bool once = node.instance.window(index) == 1 && node.api.getVideoInfo(clip)->numFrames >= node.info.numFrames;
    if (!dependencies.push({clip, once ? rpStrictSpatial : rpGeneral})) return error.out_of_memory();
  }
  return true;
}

void VS_CC free_node(void* node, VSCore*, const VSAPI*) { delete static_cast<Node*>(node); }

void VS_CC create(const VSMap* in, VSMap* out, void* data, VSCore* core, const VSAPI* api) {
  const Filter& filter = *static_cast<const Filter*>(data);
  Error error;
  List<VSFilterDependency> dependencies;
  Node* const node = new Node{{}, filter, *api};
  if (node ? open(*node, in, core, error) && list_dependencies(*node, dependencies, error) : error.out_of_memory()) {
    api->createVideoFilter(out, filter.name, &node->info, get_frame, free_node, fmParallel, dependencies.begin(),
                           static_cast<int>(dependencies.count()), node, core);
  } else {
    api->mapSetError(out, format("{}: {}", filter.name, error.text).c_str());
    delete node;
  }
}

Text argument_list(const Filter& filter) {
  Text text;
  for (const Clip& clip : filter.clips) text.add("{}:vnode;", clip.name);
  for (const Option& option : filter.options)
    text.add("{}:{}{}{}{};", option.name, option.is_integer ? "int" : "float", option.is_list ? "[]" : "",
             option.required ? "" : ":opt", option.kind == Option::planes ? ":empty" : "");
  text.add("{}device:data:opt;", filter.chooses_type ? "format:int:opt;" : "");
  return text;
}

}  // namespace

void register_filters(VSPlugin* plugin, const VSPLUGINAPI* api) {
  for (const Filter& filter : package_filters)
    api->registerFunction(filter.name, argument_list(filter).c_str(), "clip:vnode;", create,
                          const_cast<Filter*>(&filter), plugin);
}

}  // namespace aotpack::video::vapoursynth

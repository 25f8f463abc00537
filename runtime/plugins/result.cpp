// Works out the format of a filter's frames from the shapes of its outputs.
#include "pass.h"

namespace aotpack::video {
namespace {

// Hosts end the process over a frame that they can't allocate.
constexpr int64 max_extent = 1 << 16;
constexpr int max_shift = 4;

struct Extents {
  int64 width[max_planes];
  int64 height[max_planes];
  bool written[max_planes];
  int planes;
};

bool measure(const Request& request, const Pass& pass, Extents& extents, Error& error) {
  for (int64 index = 0; index < pass.tensors.count(); ++index) {
    const Binding& binding = request.filter.bindings[index];
    if (binding.role != Binding::result) continue;
    const View& view = pass.tensors[index];
    const int rows = height_axis(binding.layout, view.rank), first = pass.plane_of(binding);
    const int64 height = view.shape[rows], width = view.shape[rows + 1], count = planes_in(binding, view);
    if (width < 1 || height < 1 || width > max_extent || height > max_extent)
      return error.refuse("plane {} of the result would be {}x{}, and each side must be from 1 to {}", first, width,
                          height, max_extent);
    if (count == 0 || count == 2 || count > max_planes || view.count != count * height * width)
      return error.refuse("'{}' would be {}, which is not one picture", request.function().tensors[index].name,
                          describe_view(view));
    for (int plane = first; plane < first + count; ++plane) {
      extents.width[plane] = width;
      extents.height[plane] = height;
      extents.written[plane] = true;
      if (plane >= extents.planes) extents.planes = plane + 1;
    }
  }
  return true;
}

int shift_between(int64 full, int64 part) {
  int shift = 0;
  while (shift < max_shift && part << shift < full) ++shift;
  return shift;
}

bool fits(const Extents& extents, const Format& format) {
  for (int plane = 0; plane < extents.planes; ++plane)
    if (extents.written[plane] &&
        (extents.width[plane] != format.width_of(plane) || extents.height[plane] != format.height_of(plane)))
      return false;
  return format.width % (1 << format.shift_x) == 0 && format.height % (1 << format.shift_y) == 0;
}

Family family_of(const Clip& declared, const Format& clip, int planes) {
  if (planes == 1) return Family::gray;
  if (declared.family != Family::any) return declared.family;
  return clip.family == Family::gray ? Family::rgb : clip.family;
}

int bits_of(const Request& request, DType dtype) {
  if (dtype != DType::uint16) return 8 * size_of(dtype);
  if (request.result) return request.result->bits;
  if (request.filter.bits) return request.filter.bits;
  return request.clips[0].dtype == dtype ? request.clips[0].bits : 16;
}

}  // namespace

bool find_result(const Request& request, const Variant& variant, Span<const Pass> passes, Format& result,
                 Error& error) {
  const Format& clip = request.clips[0];
  result = clip;
  if (!request.filter.result) return true;
  Extents extents = {};
  for (const Pass& pass : passes)
    if (!measure(request, pass, extents, error)) return false;
  result.dtype = result_type(request, variant);
  result.bits = bits_of(request, result.dtype);
  if (request.filter.by_plane && passes.count < clip.colour_planes())
    return (result.dtype == clip.dtype && result.bits == clip.bits && fits(extents, clip)) ||
           error.refuse("'planes' leaves a plane out, which can't pass through to a result of another size or type");

  result.planes = extents.planes;
  result.family = family_of(*request.filter.result, clip, extents.planes);
  result.width = extents.width[0];
  result.height = extents.height[0];
  const bool has_chroma = result.family == Family::yuv;
  result.shift_x = has_chroma ? shift_between(result.width, extents.width[1]) : 0;
  result.shift_y = has_chroma ? shift_between(result.height, extents.height[1]) : 0;
  if (fits(extents, result)) return true;
  Text sizes;
  for (int plane = 0; plane < extents.planes; ++plane)
    sizes.add_item(format("{}x{}", extents.width[plane], extents.height[plane]));
  return error.refuse("the result's planes would be {}, and no format has those", sizes);
}

}  // namespace aotpack::video

// VapourSynth's frame properties.
//
// The range has two names: _Range, where 1 is full, and the older _ColorRange, where 0 is. Cores that know both keep
// one value under the two. Either name works here on any core.
#include "../../exe/numbers.h"
#include "node.h"

namespace aotpack::video::vapoursynth {
namespace {

constexpr char range[] = "_Range", old_range[] = "_ColorRange";
constexpr int64 small_numbers[] = {0, 1};

bool is_range(const char* name) { return equal(name, range) || equal(name, old_range); }

// VapourSynth's own filters end the process where one of these is a float.
bool must_be_integer(const char* name) {
  constexpr const char* names[] = {"_Matrix", "_Primaries", "_Transfer", "_ChromaLocation", "_FieldBased",
                                   "_Field",  "_SARNum",    "_SARDen",   "_DurationNum",    "_DurationDen"};
  for (const char* const each : names)
    if (equal(name, each)) return true;
  return is_range(name);
}

int64 integer_or(const VSAPI& api, const VSMap* map, const char* name, int64 otherwise) {
  int absent = 0;
  const int64 value = api.mapGetInt(map, name, 0, &absent);
  return absent ? otherwise : value;
}

Tags::Range read_range(const VSAPI& api, const VSMap* map) {
  const int64 limited = integer_or(api, map, old_range, -1), full = integer_or(api, map, range, -1);
  if (limited >= 0) return limited ? Tags::limited : Tags::full;
  return full < 0 ? Tags::usual : full ? Tags::full : Tags::limited;
}

void set_range(const VSAPI& api, VSMap* map, Tags::Range value) {
  api.mapDeleteKey(map, range);
  api.mapDeleteKey(map, old_range);
  if (value != Tags::usual) api.mapSetInt(map, old_range, value == Tags::limited, maReplace);
}

// VapourSynth's resizers refuse an RGB frame that names a YUV matrix, and the other way round.
void correct_colours(const VSAPI& api, VSMap* map, Family from, Family to) {
  if ((from == Family::rgb) == (to == Family::rgb)) return;
  constexpr int rgb_matrix = 0;
  api.mapDeleteKey(map, "_Matrix");
  if (to == Family::rgb) api.mapSetInt(map, "_Matrix", rgb_matrix, maReplace);
  // Gray is a mix of RGB's planes at their own levels, and would be taken for limited if it didn't say so.
  const Tags::Range of_rgb = read_range(api, map) == Tags::limited ? Tags::limited : Tags::full;
  set_range(api, map, to == Family::gray ? of_rgb : Tags::usual);
}

void correct_siting(const VSAPI& api, VSMap* map, const Format& from, const Format& to, Aspect aspect) {
  constexpr int64 left = 0, top = 3;
  const int64 location = integer_or(api, map, "_ChromaLocation", -1);
  if ((from.shift_x || from.shift_y) && !to.shift_x && !to.shift_y) {
    api.mapDeleteKey(map, "_ChromaLocation");
  } else if (aspect == Aspect::turn && (location == left || location == top)) {
    api.mapSetInt(map, "_ChromaLocation", location == left ? top : left, maReplace);
  }
}

struct Ratio {
  int64 over;
  int64 under;

  Ratio reduced() const {
    int64 divisor = over;
    for (int64 rest = under; rest != 0;) {
      const int64 next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    return {over / divisor, under / divisor};
  }

  // False where it overflows.
  bool scale(Ratio by) {
    const Ratio first = Ratio{over, by.under}.reduced(), second = Ratio{by.over, under}.reduced();
    constexpr int64 most = 0x7fffffffffffffff;
    if (first.over > most / second.over || first.under > most / second.under) return false;
    *this = Ratio{first.over * second.over, first.under * second.under}.reduced();
    return true;
  }
};

void correct_aspect(const VSAPI& api, VSMap* map, const Format& from, const Format& to, Aspect aspect) {
  Ratio ratio = {integer_or(api, map, "_SARNum", 0), integer_or(api, map, "_SARDen", 0)};
  if (aspect == Aspect::keep || ratio.over <= 0 || ratio.under <= 0) return;
  bool fits = ratio.scale({from.width, from.height});  // which is the whole picture's shape
  if (aspect == Aspect::turn) ratio = {ratio.under, ratio.over};
  fits = fits && ratio.scale({to.height, to.width});
  api.mapSetInt(map, "_SARNum", fits ? ratio.over : 0, maReplace);  // 0 is unknown
  api.mapSetInt(map, "_SARDen", fits ? ratio.under : 1, maReplace);
}

}  // namespace

Values read_property(const VSAPI& api, const VSMap* map, const char* name) {
  if (is_range(name)) {
    const Tags::Range value = read_range(api, map);
    if (value == Tags::usual) return {};
    return {nullptr, &small_numbers[(value == Tags::full) == equal(name, range)], 1};
  }
  const int count = api.mapNumElements(map, name), type = api.mapGetType(map, name);
  if (count <= 0) return {};
  if (type == ptFloat) return {api.mapGetFloatArray(map, name, nullptr), nullptr, count};
  if (type == ptInt) return {nullptr, reinterpret_cast<const int64*>(api.mapGetIntArray(map, name, nullptr)), count};
  return {nullptr, small_numbers, 0};
}

Tags read_tags(const VSAPI& api, const VSMap* map) {
  Tags tags;
  tags.matrix = integer_or(api, map, "_Matrix", tags.matrix);
  tags.primaries = integer_or(api, map, "_Primaries", tags.primaries);
  tags.range = read_range(api, map);
  if (const int64 location = integer_or(api, map, "_ChromaLocation", -1); location >= 0)
    tags.chroma_location = location;
  if (const int64 field = integer_or(api, map, "_Field", -1); field >= 0) {
    tags.scan = field ? Tags::top_field : Tags::bottom_field;
  } else if (integer_or(api, map, "_FieldBased", 0) > 0) {
    tags.scan = Tags::interlaced;
  }
  return tags;
}

void set_property(const VSAPI& api, VSMap* map, const Property& property) {
  const View& values = property.values;
  const char* const name = property.name;
  const auto integer_at = [&](int64 index) {
    if (!is_float(values.dtype)) return static_cast<int64>(load(values, index));
    const double real = to_double(values.dtype, load(values, index));
    return absolute(real) < 0x1p63 ? static_cast<int64>(real) : 0;
  };
  if (is_range(name)) {
    const bool is_full = values.count > 0 && (integer_at(0) != 0) == equal(name, range);
    return set_range(api, map, values.count == 0 ? Tags::usual : is_full ? Tags::full : Tags::limited);
  }
  api.mapDeleteKey(map, name);
  const bool as_reals = is_float(values.dtype) && !must_be_integer(name);
  for (int64 index = 0; index < values.count; ++index) {
    if (as_reals) {
      api.mapSetFloat(map, name, to_double(values.dtype, load(values, index)), maAppend);
    } else {
      api.mapSetInt(map, name, integer_at(index), maAppend);
    }
  }
}

void correct_properties(const VSAPI& api, VSMap* map, const Format& from, const Format& to, Aspect aspect) {
  correct_colours(api, map, from.family, to.family);
  correct_siting(api, map, from, to, aspect);
  correct_aspect(api, map, from, to, aspect);
}

}  // namespace aotpack::video::vapoursynth

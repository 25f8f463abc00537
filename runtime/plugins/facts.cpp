// What a plugin knows of a frame besides its samples, and the values that params take from that.
#include "request.h"

namespace aotpack::video {
namespace {

// Red's and blue's shares of the luma.
struct Shares {
  int64 code;
  double red;
  double blue;
};

// From ITU-T H.273, by its codes for matrices; and by those for primaries, where the matrix is derived from them.
constexpr Shares of_matrices[] = {{1, 0.2126, 0.0722}, {4, 0.30, 0.11},   {5, 0.299, 0.114},
                                  {6, 0.299, 0.114},   {7, 0.212, 0.087}, {9, 0.2627, 0.0593}};
constexpr Shares of_primaries[] = {{1, 0.2126, 0.0722},     {4, 0.298967, 0.114612},  {5, 0.222004, 0.071341},
                                   {6, 0.212376, 0.086564}, {7, 0.212376, 0.086564},  {8, 0.253585, 0.068079},
                                   {9, 0.2627, 0.0593},     {11, 0.209492, 0.068913}, {12, 0.228975, 0.079287},
                                   {22, 0.231751, 0.095999}};
constexpr int64 rgb_matrix = 0, derived_matrix = 12;

bool find_share(Fact fact, const Subject& subject, double& value, Error& error) {
  const Tags& tags = subject.frame.tags;
  if (tags.matrix == Tags::unspecified || (tags.matrix == rgb_matrix && subject.clip.family != Family::yuv))
    return false;
  const bool is_derived = tags.matrix == derived_matrix;
  for (const Shares& shares : is_derived ? Span<const Shares>(of_primaries) : Span<const Shares>(of_matrices)) {
    if (shares.code != (is_derived ? tags.primaries : tags.matrix)) continue;
    value = fact == Fact::kr ? shares.red : shares.blue;
    return true;
  }
  if (is_derived)
    return error.refuse("the frame's _Matrix is 12, and its _Primaries, {}, give no kr and kb", tags.primaries);
  return error.refuse("the frame's _Matrix is {}, which kr and kb can't describe; convert it with core.resize",
                      tags.matrix);
}

bool is_full_range(const Tags& tags, Family family) {
  return tags.range == Tags::usual ? family == Family::rgb : tags.range == Tags::full;
}

bool is_chroma(const Subject& subject) { return subject.plane > 0 && subject.clip.family == Family::yuv; }

double level(Fact fact, const Subject& subject) {
  const Format& clip = subject.clip;
  const bool is_real = is_float(clip.dtype), is_full = is_real || is_full_range(subject.frame.tags, clip.family);
  const double step = (clip.peak() + 1) / 256, neutral = is_real ? 0 : 128 * step;
  const double chroma_span = is_full ? clip.peak() : 224 * step;
  if (fact == Fact::neutral) return neutral;
  if (fact == Fact::chroma_span) return chroma_span;
  const bool is_black = fact == Fact::black;
  if (is_chroma(subject)) return neutral + (is_black ? -0.5 : 0.5) * chroma_span;
  return is_full ? (is_black ? 0 : clip.peak()) : (is_black ? 16 : 235) * step;
}

// A field's rows are every other one of a frame's, so they sit a quarter of a row high or low.
double in_field(double siting, Tags::Scan scan) {
  return scan == Tags::top_field ? siting / 2 - 0.25 : scan == Tags::bottom_field ? siting / 2 + 0.25 : siting;
}

bool find_siting(bool across, const Subject& subject, double& value, Error& error) {
  // Which of the luma samples that it covers a chroma sample sits on: the first, their middle or the last.
  constexpr int sides[][2] = {{-1, 0}, {0, 0}, {-1, -1}, {0, -1}, {-1, 1}, {0, 1}};
  const Tags& tags = subject.frame.tags;
  const bool is_luma = subject.by_plane && subject.plane == 0;
  const int covered = is_luma ? 1 : 1 << (across ? subject.clip.shift_x : subject.clip.shift_y);
  if (covered > 1 && (tags.chroma_location < 0 || tags.chroma_location > 5))
    return error.refuse("the frame's _ChromaLocation is {}, and must be from 0 to 5", tags.chroma_location);
  value = covered > 1 ? sides[tags.chroma_location][!across] * (0.5 - 0.5 / covered) : 0;
  if (!across) value = in_field(value, tags.scan) - (subject.by_plane ? 0 : in_field(0, tags.scan) / covered);
  return true;
}

}  // namespace

bool find_fact(Fact fact, const Subject& subject, double& value, Error& error) {
  const auto found = [&](double number) {
    value = number;
    return true;
  };
  switch (fact) {
    case Fact::none:
      break;
    case Fact::peak:
      return found(subject.clip.peak());
    case Fact::result_peak:
      return found(subject.result.peak());
    case Fact::neutral:
    case Fact::black:
    case Fact::white:
    case Fact::chroma_span:
      return found(level(fact, subject));
    case Fact::kr:
    case Fact::kb:
      return find_share(fact, subject, value, error);
    case Fact::siting_x:
    case Fact::siting_y:
      return find_siting(fact == Fact::siting_x, subject, value, error);
    case Fact::fields:
      return found(subject.frame.tags.scan == Tags::interlaced ? 2 : 1);
    case Fact::is_chroma:
      return found(is_chroma(subject));
    case Fact::plane:
      return found(subject.plane);
    case Fact::frame:
      return found(static_cast<double>(subject.frame.number));
  }
  return false;
}

}  // namespace aotpack::video

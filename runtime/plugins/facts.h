// What a plugin knows of a frame besides its samples, and the values that params take from that.
#pragma once

#include "request.h"

namespace aotpack::video {

// How a frame's samples are to be read. The defaults stand for a frame that doesn't say.
struct Tags {
  static constexpr int64 unspecified = 2;  // of H.273's matrices and primaries

  int64 matrix = unspecified;
  int64 primaries = unspecified;
  enum Range { usual, limited, full } range = usual;
  int64 chroma_location = 0;  // H.273's: left, centre, top left, top, bottom left, bottom
  enum Scan { progressive, interlaced, top_field, bottom_field } scan = progressive;
};

struct Frame {
  int64 number = 0;
  Tags tags = {};                      // the first clip's
  Span<const Values> properties = {};  // by Filter::options; empty where the host has none
};

// What one call of the function is about.
struct Subject {
  const Frame& frame;
  const Format& clip;
  const Format& result;
  bool by_plane;
  int plane;
};

// False where the frame doesn't say. It also fails where the frame says something that has no such value.
bool find_fact(Fact fact, const Subject& subject, double& value, Error& error);

}  // namespace aotpack::video

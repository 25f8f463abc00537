// Reads the MessagePack in a code object's metadata, in place.
#pragma once

#include "platform.h"

namespace aotpack::sim {

// One value. What is missing, cut short or of another type reads as empty, so that look-ups chain with no checks.
class Packed {
 public:
  Packed() = default;
  Packed(const uint8_t* at, const uint8_t* end) : at_(at), end_(end) {}

  explicit operator bool() const { return header().kind != Kind::missing; }

  uint64_t number() const { return value_of(Kind::number); }
  size_t length() const { return value_of(Kind::text); }
  const char* text() const { return length() ? reinterpret_cast<const char*>(header().body) : ""; }
  bool starts_with(const char* prefix) const {
    return length() >= strlen(prefix) && memcmp(text(), prefix, strlen(prefix)) == 0;
  }
  bool operator==(const char* other) const { return length() == strlen(other) && starts_with(other); }

  // An array is walked as: item = array.first(), then item = item.next(), array.count() times.
  size_t count() const { return value_of(Kind::array); }
  Packed first() const { return {header().body, end_}; }
  Packed next() const {
    Packed rest = *this;
    for (uint64_t pending = 1; pending; --pending) {
      const Header found = rest.header();
      if (found.kind == Kind::missing) return {};
      rest.at_ = found.body + (found.kind == Kind::text ? found.value : 0);
      pending += found.kind == Kind::array ? found.value : found.kind == Kind::map ? 2 * found.value : 0;
    }
    return rest;
  }

  Packed operator[](const char* wanted) const {
    Packed key = first();
    for (uint64_t left = value_of(Kind::map); left && key; --left, key = key.next().next())
      if (key == wanted) return key.next();
    return {};
  }

 private:
  enum class Kind { missing, other, number, text, array, map };

  struct Header {
    Kind kind;
    uint64_t value;  // the number, the text's length, or the count of items or pairs
    const uint8_t* body;
  };

  uint64_t value_of(Kind kind) const {
    const Header found = header();
    return found.kind == kind ? found.value : 0;
  }

  Header header() const {
    if (at_ == end_) return {Kind::missing, 0, end_};
    const uint8_t tag = *at_;
    if (tag <= 0x7f) return read(Kind::number, 0, tag);
    if (tag <= 0x8f) return read(Kind::map, 0, tag & 0x0f);
    if (tag <= 0x9f) return read(Kind::array, 0, tag & 0x0f);
    if (tag <= 0xbf) return read(Kind::text, 0, tag & 0x1f);
    if (tag <= 0xc3 || tag >= 0xe0) return read(Kind::other, 0);  // nil, booleans, small negative numbers
    if (0xcc <= tag && tag <= 0xcf) return read(Kind::number, 1 << (tag - 0xcc));
    if (0xd0 <= tag && tag <= 0xd3) return read(Kind::other, 1 << (tag - 0xd0));
    if (0xd9 <= tag && tag <= 0xdb) return read(Kind::text, 1 << (tag - 0xd9));
    if (tag == 0xdc || tag == 0xdd) return read(Kind::array, 2 << (tag - 0xdc));
    if (tag == 0xde || tag == 0xdf) return read(Kind::map, 2 << (tag - 0xde));
    return {Kind::missing, 0, end_};  // floats, binary and extensions, which AMD's metadata doesn't use
  }

  // After the tag come `bytes` bytes of a big-endian value.
  Header read(Kind kind, int bytes, uint64_t value = 0) const {
    const uint8_t* body = at_ + 1;
    if (end_ - body < bytes) return {Kind::missing, 0, end_};
    for (; bytes; --bytes) value = value << 8 | *body++;
    const bool has_length = kind == Kind::text || kind == Kind::array || kind == Kind::map;
    if (has_length && value > uint64_t(end_ - body)) return {Kind::missing, 0, end_};
    return {kind, value, body};
  }

  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
};

}  // namespace aotpack::sim

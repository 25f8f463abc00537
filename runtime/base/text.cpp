#include "text.h"

#include <stdlib.h>

namespace aotpack {

Piece::Piece(const Text& text) : Piece(text.c_str(), text.length()) {}

Text::~Text() { free(characters_); }

void Text::swap(Text& other) {
  char* const characters = characters_;
  const int64 length = length_;
  characters_ = other.characters_;
  length_ = other.length_;
  other.characters_ = characters;
  other.length_ = length;
}

void Text::add_pieces(const char* pattern, Span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    const char* const hole = strstr(pattern, "{}");
    if (!hole) break;
    append({pattern, hole - pattern});
    append(piece);
    pattern = hole + 2;
  }
  append(pattern);
}

void Text::append(const Piece& piece) {
  if (piece.kind != Piece::characters) {
    const bool negative = piece.kind == Piece::signed_number && piece.value < 0;
    uint64 rest = negative ? 0 - static_cast<uint64>(piece.value) : static_cast<uint64>(piece.value);
    char digits[21];
    char* first = digits + sizeof digits;
    do *--first = static_cast<char>('0' + rest % 10);
    while (rest /= 10);
    if (negative) *--first = '-';
    return append({first, digits + sizeof digits - first});
  }
  if (piece.value == 0) return;
  char* const grown = static_cast<char*>(realloc(characters_, length_ + piece.value + 1));
  if (!grown) return;
  memcpy(grown + length_, piece.text, piece.value);
  characters_ = grown;
  length_ += piece.value;
  characters_[length_] = 0;
}

const char* after(const char* prefix, const char* text) {
  const size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : nullptr;
}

bool read_digits(const char*& text, uint64 limit, uint64& value) {
  const char* const start = text;
  for (value = 0; *text >= '0' && *text <= '9'; ++text) {
    const unsigned digit = *text - '0';
    if (digit > limit || value > (limit - digit) / 10) return false;
    value = value * 10 + digit;
  }
  return text != start;
}

void copy_text(Span<char> to, const char* from) {
  int64 length = static_cast<int64>(strlen(from));
  if (length >= to.count) {
    length = to.count - 1;
    while (length > 0 && (from[length] & 0xc0) == 0x80) --length;
  }
  memcpy(to.items, from, length);
  to[length] = 0;
}

}  // namespace aotpack

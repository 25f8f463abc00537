// UTF-8 strings and messages. printf is avoided: msvcrt's knows no %lld or %zu.
#pragma once

#include <string.h>

#include "../package.h"

namespace aotpack {

class Text;

// What may stand for a {} in a pattern.
struct Piece {
  enum Kind { characters, signed_number, unsigned_number } kind = signed_number;
  const char* text = nullptr;
  int64 value = 0;  // the number, or the text's length

  Piece(int number = 0) : value(number) {}
  Piece(int64 number) : value(number) {}
  Piece(uint64 number) : kind(unsigned_number), value(static_cast<int64>(number)) {}
  Piece(const char* text, int64 length) : kind(characters), text(text), value(length) {}
  Piece(const char* text) : Piece(text, static_cast<int64>(strlen(text))) {}
  Piece(const Text& text);
};

// An empty Text holds no memory. If memory runs out, it stops growing.
class Text {
 public:
  Text() = default;
  Text(Text&& other) { swap(other); }
  Text& operator=(Text&& other) {
    swap(other);
    return *this;
  }
  ~Text();

  const char* c_str() const { return characters_ ? characters_ : ""; }
  int64 length() const { return length_; }
  bool empty() const { return length_ == 0; }

  // Appends the pattern, with each {} replaced by the next argument.
  template <typename... Arguments>
  void add(const char* pattern, const Arguments&... arguments) {
    const Piece pieces[] = {Piece(arguments)..., Piece()};
    add_pieces(pattern, {pieces, sizeof...(Arguments)});
  }
  void add_pieces(const char* pattern, Span<const Piece> pieces);

  // Appends one item of a list.
  void add_item(const Piece& item, const char* separator = ", ") { add("{}{}", empty() ? "" : separator, item); }

 private:
  void append(const Piece& piece);
  void swap(Text& other);

  char* characters_ = nullptr;
  int64 length_ = 0;
};

template <typename... Arguments>
Text format(const char* pattern, const Arguments&... arguments) {
  Text text;
  text.add(pattern, arguments...);
  return text;
}

inline bool equal(const char* a, const char* b) { return strcmp(a, b) == 0; }

inline char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

// `lower` is in lower case, and the user's `word` in any.
inline bool spells(const char* word, const char* lower) {
  while (*lower && lower_case(*word) == *lower) ++word, ++lower;
  return !*word && !*lower;
}

// What follows the prefix, or null where the text doesn't start with it.
const char* after(const char* prefix, const char* text);

// Reads decimal digits and moves past them. False where there are none, or they pass the limit.
bool read_digits(const char*& text, uint64 limit, uint64& value);

// Copies as much as fits, in whole characters, and terminates it.
void copy_text(Span<char> to, const char* from);

}  // namespace aotpack

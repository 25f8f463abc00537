// printf, as clang lowers it for a host call: the format, then each argument as a string or a 64-bit word.
// No other lane runs in between, so each conversion is printed as its argument comes.

#include "../platform.h"

namespace aotpack::sim {
namespace {

const char* rest;     // of the format; null until it has come
char conversion[64];  // so far, without its length
int bits;             // of an integer, as its length says

void extend(char letter) {
  const size_t length = strlen(conversion);
  if (length + 2 > sizeof conversion) return;
  conversion[length] = letter;
  conversion[length + 1] = 0;
}

// Goes on to a `*`, or to the letter that ends the conversion.
void read_conversion() {
  for (; *rest && strchr("-+ #.0123456789hljztL", *rest); ++rest) {
    if (*rest == 'h') {
      bits /= 2;
    } else if (*rest == 'l') {
      bits = rest[-1] == 'l' ? 64 : 8 * sizeof(long);
    } else if (strchr("jztL", *rest)) {
      bits = 64;
    } else {
      extend(*rest);
    }
  }
}

void print_to_next_conversion() {
  for (; *rest && (*rest != '%' || rest[1] == '%'); rest += *rest == '%' ? 2 : 1) putchar(*rest);
  if (!*rest) return;
  strcpy(conversion, "%");
  bits = 32;
  ++rest;
  read_conversion();
}

void print_integer(char letter, uint64_t word) {
  const int unused = bits >= 8 ? 64 - bits : 56;
  extend('l');
  extend('l');
  extend(letter);
  const bool is_signed = letter == 'd' || letter == 'i';
  printf(conversion, is_signed ? uint64_t(int64_t(word << unused) >> unused) : word << unused >> unused);
}

void take(uint64_t word, const char* text = nullptr) {
  if (!*rest) return;
  const char letter = *rest++;
  if (letter == '*') {
    char number[16];
    sprintf(number, "%d", int(word));
    for (const char* digit = number; *digit; ++digit) extend(*digit);
    return read_conversion();
  }
  if (strchr("diouxX", letter)) {
    print_integer(letter, word);
  } else if (letter == 'p') {
    printf("0x%llx", static_cast<unsigned long long>(word));
  } else {
    extend(letter == 'F' ? 'f' : letter);
    if (strchr("fFeEgGaA", letter)) printf(conversion, __builtin_bit_cast(double, word));
    if (letter == 'c') printf(conversion, int(word));
    if (letter == 's') printf(conversion, text ? text : "(null)");
  }
  print_to_next_conversion();
}

uint64_t end_part(int is_last) {
  if (is_last) fflush(stdout);
  return 0;
}

}  // namespace

extern "C" {

uint64_t aotpack_amdgcn_printf_begin(uint64_t) {
  rest = nullptr;
  return 0;
}

uint64_t aotpack_amdgcn_printf_append_string_n(uint64_t, const char* text, uint64_t, int is_last) {
  if (rest) {
    take(uintptr_t(text), text);
  } else {
    rest = text ? text : "";
    print_to_next_conversion();
  }
  return end_part(is_last);
}

uint64_t aotpack_amdgcn_printf_append_args(uint64_t, int count, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                                           uint64_t e, uint64_t f, uint64_t g, int is_last) {
  const uint64_t words[] = {a, b, c, d, e, f, g};
  for (int index = 0; index < count; ++index) take(words[index]);
  return end_part(is_last);
}

}  // extern "C"

}  // namespace aotpack::sim

// The cases of one whole program. `main NAME` runs one, and prints "passed" if it did.
#pragma once

#include <stdio.h>
#include <stdlib.h>

bool add_case(const char* name, void (*run)());

#define CASE(name)                                        \
  static void name();                                     \
  static const bool name##_added = add_case(#name, name); \
  static void name()

#define EXPECT_EQUAL(found, wanted) expect_equal((found), (wanted), #found, __FILE__, __LINE__)
#define EXPECT(condition) EXPECT_EQUAL(bool(condition), true)
#define OK(call) EXPECT_EQUAL(call, 0)

inline void expect_equal(double found, double wanted, const char* text, const char* file, int line) {
  if (found == wanted) return;
  printf("%s:%d: %s is %.17g, not %.17g\n", file, line, text, found, wanted);
  exit(1);
}

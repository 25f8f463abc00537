// Facts about the element types.
#pragma once

#include "../package.h"

namespace aotpack {

// DLPack's DLDataTypeCode.
enum TypeCode { signed_code = 0, unsigned_code = 1, float_code = 2, bfloat_code = 4, bool_code = 6 };

struct TypeFacts {
  const char* name;
  TypeCode code;
  int size;
};

// In DType's order.
constexpr TypeFacts type_facts[] = {
    {"bool", bool_code, 1},       {"int8", signed_code, 1},     {"int16", signed_code, 2},
    {"int32", signed_code, 4},    {"int64", signed_code, 8},    {"uint8", unsigned_code, 1},
    {"uint16", unsigned_code, 2}, {"uint32", unsigned_code, 4}, {"uint64", unsigned_code, 8},
    {"float16", float_code, 2},   {"bfloat16", bfloat_code, 2}, {"float32", float_code, 4},
    {"float64", float_code, 8},
};

static inline const char* name_of(DType dtype) { return type_facts[static_cast<int>(dtype)].name; }
static inline TypeCode code_of(DType dtype) { return type_facts[static_cast<int>(dtype)].code; }
static inline int size_of(DType dtype) { return type_facts[static_cast<int>(dtype)].size; }
static inline bool is_float(DType dtype) { return code_of(dtype) == float_code || code_of(dtype) == bfloat_code; }

// DType::none where there is no such type.
static inline DType find_dtype(int code, int bits) {
  int index = 0;
  for (const TypeFacts& facts : type_facts) {
    if (facts.code == code && facts.size * 8 == bits) break;
    ++index;
  }
  return static_cast<DType>(index);
}

}  // namespace aotpack

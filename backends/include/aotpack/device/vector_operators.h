// HIP's vectors, which unlike CUDA's have constructors and work element by element.
#pragma once

namespace aotpack::device {

template <typename Element, unsigned count>
struct Elements;
template <typename Element>
struct Elements<Element, 1> {
  Element x;
};
template <typename Element>
struct Elements<Element, 2> {
  Element x, y;
};
template <typename Element>
struct Elements<Element, 3> {
  Element x, y, z;
};
template <typename Element>
struct Elements<Element, 4> {
  Element x, y, z, w;
};

}  // namespace aotpack::device

template <typename Element, unsigned count>
struct alignas(aotpack::device::vector_alignment<Element, count>) HIP_vector_type
    : aotpack::device::Elements<Element, count> {
  using value_type = Element;

  HIP_vector_type() = default;

  template <typename... Values, aotpack::device::OnlyIf<(count > 1) && sizeof...(Values) == count> = 0>
  AOTPACK_HOST_DEVICE_FN constexpr HIP_vector_type(Values... values)
      : aotpack::device::Elements<Element, count>{static_cast<Element>(values)...} {}

  template <typename Value, aotpack::device::OnlyIf<__is_convertible(Value, Element)> = 0>
  AOTPACK_HOST_DEVICE_FN constexpr explicit HIP_vector_type(Value value) : aotpack::device::Elements<Element, count>{} {
    for (unsigned i = 0; i < count; ++i) (*this)[i] = static_cast<Element>(value);
  }

  template <typename Other>
  AOTPACK_HOST_DEVICE_FN constexpr explicit HIP_vector_type(const HIP_vector_type<Other, count>& other)
      : aotpack::device::Elements<Element, count>{} {
    for (unsigned i = 0; i < count; ++i) (*this)[i] = static_cast<Element>(other[i]);
  }

  AOTPACK_HOST_DEVICE_FN constexpr Element& operator[](unsigned i) {
    if constexpr (count > 3)
      if (i == 3) return this->w;
    if constexpr (count > 2)
      if (i == 2) return this->z;
    if constexpr (count > 1)
      if (i == 1) return this->y;
    return this->x;
  }

  AOTPACK_HOST_DEVICE_FN constexpr const Element& operator[](unsigned i) const {
    return const_cast<HIP_vector_type&>(*this)[i];
  }
};

// Templates, so that a program's own operator for float4 is the better match.
#define AOTPACK_VECTOR_TEMPLATE(...)                      \
  template <typename Element, unsigned count __VA_ARGS__> \
  AOTPACK_HOST_DEVICE_FN constexpr
#define AOTPACK_SCALAR , typename Scalar, aotpack::device::OnlyIf<__is_convertible(Scalar, Element)> = 0
#define AOTPACK_SELF HIP_vector_type<Element, count>

#define AOTPACK_BINARY(op)                                                                                          \
  AOTPACK_VECTOR_TEMPLATE() AOTPACK_SELF& operator op## = (AOTPACK_SELF & a, const AOTPACK_SELF& b) {               \
    for (unsigned i = 0; i < count; ++i) a[i] op## = b[i];                                                          \
    return a;                                                                                                       \
  }                                                                                                                 \
  AOTPACK_VECTOR_TEMPLATE(AOTPACK_SCALAR) AOTPACK_SELF& operator op## = (AOTPACK_SELF & a, Scalar b) {              \
    return a op## = AOTPACK_SELF(b);                                                                                \
  }                                                                                                                 \
  AOTPACK_VECTOR_TEMPLATE() AOTPACK_SELF operator op(AOTPACK_SELF a, const AOTPACK_SELF& b) { return a op## = b; }  \
  AOTPACK_VECTOR_TEMPLATE(AOTPACK_SCALAR) AOTPACK_SELF operator op(AOTPACK_SELF a, Scalar b) { return a op## = b; } \
  AOTPACK_VECTOR_TEMPLATE(AOTPACK_SCALAR) AOTPACK_SELF operator op(Scalar a, const AOTPACK_SELF& b) {               \
    return AOTPACK_SELF(a) op b;                                                                                    \
  }

#define AOTPACK_UNARY(op)                                              \
  AOTPACK_VECTOR_TEMPLATE() AOTPACK_SELF operator op(AOTPACK_SELF a) { \
    for (unsigned i = 0; i < count; ++i) a[i] = op a[i];               \
    return a;                                                          \
  }

AOTPACK_BINARY(+)
AOTPACK_BINARY(-)
AOTPACK_BINARY(*)
AOTPACK_BINARY(/)
AOTPACK_BINARY(%)
AOTPACK_BINARY(&)
AOTPACK_BINARY(|)
AOTPACK_BINARY(^)
AOTPACK_BINARY(<<)
AOTPACK_BINARY(>>)
AOTPACK_UNARY(+)
AOTPACK_UNARY(-)
AOTPACK_UNARY(~)

AOTPACK_VECTOR_TEMPLATE() bool operator==(const AOTPACK_SELF& a, const AOTPACK_SELF& b) {
  for (unsigned i = 0; i < count; ++i)
    if (a[i] != b[i]) return false;
  return true;
}

AOTPACK_VECTOR_TEMPLATE() bool operator!=(const AOTPACK_SELF& a, const AOTPACK_SELF& b) { return !(a == b); }

#undef AOTPACK_UNARY
#undef AOTPACK_BINARY
#undef AOTPACK_SELF
#undef AOTPACK_SCALAR
#undef AOTPACK_VECTOR_TEMPLATE

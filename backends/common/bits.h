// Reinterpreting a value's bytes.

namespace ap {

template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

}  // namespace ap

// Arithmetic that rounds up, down or toward zero. Each operation rounds to nearest, finds which way that erred, and
// steps.

namespace ap {

enum class Rounding { nearest, zero, up, down };

// `error` has the sign of the true value less `nearest`, and is NaN or zero where there's none.
template <typename T, typename Error>
AP_FN T redirect(Rounding mode, T nearest, Error error) {
  const bool up = error > 0 && (mode == Rounding::up || (mode == Rounding::zero && nearest < 0));
  const bool down = error < 0 && (mode == Rounding::down || (mode == Rounding::zero && nearest > 0));
  return up || down ? nextafter(nearest, up ? infinity<T>() : -infinity<T>()) : nearest;
}

template <typename T>
AP_FN T to_whole(Rounding mode, T x) {
  return mode == Rounding::up     ? ceil(x)
         : mode == Rounding::down ? floor(x)
         : mode == Rounding::zero ? trunc(x)
                                  : round(x);
}

AP_FN float narrow(Rounding mode, double x) { return redirect(mode, float(x), x - float(x)); }

template <typename T, typename Integer>
AP_FN T from_integer(Rounding mode, Integer n) {
  const T nearest = T(n);
  const bool past_the_end = nearest >= power_of_two<T>(8 * sizeof n - (Integer(-1) < Integer(1)));
  return redirect(mode, nearest, past_the_end || n < Integer(nearest) ? -1 : n > Integer(nearest));
}

template <typename T>
AP_FN T add(Rounding mode, T a, T b) {
  const Wide<T> sum = fabs(a) < fabs(b) ? wide_sum(b, a) : wide_sum(a, b);  // on overflow, lo is the other infinity
  return sum.hi == 0 && mode == Rounding::down ? -(-a - b) : redirect(mode, sum.hi, sum.lo);
}

// The sign of a b - c, where c is a b rounded in some way. Scaling keeps it clear of underflow and overflow.
template <typename T>
AP_FN T product_excess(T a, T b, T c) {
  int32 a_exponent, b_exponent;
  const T a_fraction = frexp(a, &a_exponent), b_fraction = frexp(b, &b_exponent);
  return fma(a_fraction, b_fraction, -ldexp(c, -a_exponent - b_exponent));
}

template <typename T>
AP_FN T multiply(Rounding mode, T a, T b) {
  return redirect(mode, a * b, product_excess(a, b, a * b));
}

template <typename T>
AP_FN T divide(Rounding mode, T a, T b) {
  const T quotient = a / b;
  if (!is_finite(a) || !is_finite(b) || b == 0) return quotient;
  if (!is_finite(quotient)) return redirect(mode, quotient, -quotient);
  const T shortfall = quotient == 0 ? a : -product_excess(quotient, b, a);
  return redirect(mode, quotient, b < 0 ? -shortfall : shortfall);
}

// `nearest` is the square root of x, correctly rounded.
template <typename T>
AP_FN T redirect_root(Rounding mode, T x, T nearest) {
  return redirect(mode, nearest, -product_excess(nearest, nearest, x));
}

// A double holds the product exactly.
AP_FN float multiply_add(Rounding mode, float a, float b, float c) {
  return mode == Rounding::nearest ? fma(a, b, c) : narrow(mode, add<double>(mode, double(a) * b, c));
}

// a b + c, cut toward zero with its last bit set if that lost anything, so that a second rounding sees no false tie.
AP_FN float fma_to_odd(float a, float b, float c) {
  const float product = a * b;  // exact for the 16-bit formats, unless it underflows or overflows
  const Wide<float> sum = any_sum(product, c);
  if (!(fabs(sum.lo) > 0)) return fma(a, b, c);
  return bit_cast<float>(bit_cast<uint32>(redirect(Rounding::zero, sum.hi, sum.lo)) | 1);
}

// To a 16-bit format, which converts to and from float.
template <typename Small, typename T>
AP_FN Small narrow_to(Rounding mode, T x) {
  const Small nearest = x;
  const uint16 bits = bit_cast<uint16>(nearest);
  const bool negative = bits >> 15, outward = mode == (negative ? Rounding::down : Rounding::up);
  const T shortfall = fabs(x) - fabs(float(nearest));
  if (mode == Rounding::nearest) return nearest;
  return bit_cast<Small>(uint16(outward ? bits + (shortfall > 0) : bits - (shortfall < 0)));
}

}  // namespace ap

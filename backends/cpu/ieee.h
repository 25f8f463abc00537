// common/ieee.h for baseline x86-64, which has no fused multiply-add, no rounding instruction and here no libm.

namespace ap {

AP_FN float fabs(float x) { return bit_cast<float>(bit_cast<uint32>(x) & 0x7fffffff); }

AP_FN double fabs(double x) { return bit_cast<double>(bit_cast<uint64>(x) << 1 >> 1); }

AP_FN float copysign(float x, float sign) { return bit_cast<int32>(sign) < 0 ? -fabs(x) : fabs(x); }

AP_FN double copysign(double x, double sign) { return bit_cast<int64>(sign) < 0 ? -fabs(x) : fabs(x); }

AP_FN float fmin(float a, float b) { return b < a || a != a ? b : a; }

AP_FN double fmin(double a, double b) { return b < a || a != a ? b : a; }

AP_FN float fmax(float a, float b) { return b > a || a != a ? b : a; }

AP_FN double fmax(double a, double b) { return b > a || a != a ? b : a; }

AP_FN double round(double x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }

AP_FN float round(float x) { return float(round(double(x))); }

AP_FN double floor(double x) { return round(x) > x ? round(x) - 1 : round(x); }

AP_FN float floor(float x) { return float(floor(double(x))); }

AP_FN double ceil(double x) { return -floor(-x); }

AP_FN float ceil(float x) { return -floor(-x); }

AP_FN double trunc(double x) { return copysign(floor(fabs(x)), x); }

AP_FN float trunc(float x) { return copysign(floor(fabs(x)), x); }

// What rounding a + b loses.
AP_FN double sum_error(double a, double b) {
  const double sum = a + b, b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// a + b, with its last bit set if it's inexact, so that a second rounding can't mistake it for a tie.
AP_FN double sum_to_odd(double a, double b) {
  const double sum = a + b, error = sum_error(a, b);
  return fabs(error) > 0 ? bit_cast<double>((bit_cast<uint64>(sum) - ((error < 0) != (sum < 0))) | 1) : sum;
}

AP_FN float fma(float a, float b, float c) {
  const double product = double(a) * b, sum = product + c;
  return float(bit_cast<uint64>(sum) & 0xfffffff ? sum : sum_to_odd(product, c));  // a tie ends in zeros
}

// Boldo and Melquiond's emulation. Where Dekker's exact product would overflow or underflow, it rounds twice.
AP_FN double fma(double a, double b, double c) {
  const double product = a * b, a_big = a * 0x8000001, b_big = b * 0x8000001;
  const double a_hi = a_big - (a_big - a), a_lo = a - a_hi, b_hi = b_big - (b_big - b), b_lo = b - b_hi;
  const double product_error = a_hi * b_hi - product + a_hi * b_lo + a_lo * b_hi + a_lo * b_lo;
  const double fused = product + c + sum_to_odd(sum_error(product, c), product_error);
  return fabs(product) > 0x1p-960 && fused - fused == 0 ? fused : product + c;
}

}  // namespace ap

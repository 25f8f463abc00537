// The AntaresFill of arrays.h. Only a package with one of Antares' programs has this file.
#include "arrays.h"
#include "numbers.h"

namespace aotpack {
namespace {

// What Antares does for a type it has no case for, it does to the bytes.
View as_bytes(View view) {
  view.count = view.bytes();
  view.dtype = DType::uint8;
  return view;
}

double weighted(DType dtype, uint64 bits, uint64 weight) {
  if (!is_float(dtype)) return static_cast<double>(weight * bits);  // unsigned, so a negative value wraps
  const double product = static_cast<double>(weight) * to_double(dtype, bits);
  return dtype == DType::float64 ? product : static_cast<float>(product);
}

void fill_as_antares(const View& view, int64 position) {
  const auto pattern = [&](int64 index) { return (index + position + 1) % 71; };
  if (is_float(view.dtype)) {
    uint64 numbers[71];
    for (int number = 0; number < 71; ++number) numbers[number] = from_double(view.dtype, number);
    for (int64 i = 0; i < view.count; ++i) store(view, i, numbers[pattern(i)]);
  } else if (code_of(view.dtype) == signed_code && size_of(view.dtype) > 1) {
    fill_with(view, 0);
  } else {
    const View bytes = as_bytes(view);
    for (int64 i = 0; i < bytes.count; ++i) store(bytes, i, i >= bytes.count / 4 * 4 ? 1 : i % 4 ? 0 : pattern(i / 4));
  }
}

Text antares_digest(const View& view) {
  const bool by_element = is_float(view.dtype) || view.dtype == DType::int32 || view.dtype == DType::int64;
  const View items = by_element ? view : as_bytes(view);
  double digest = 0;
  for (int64 i = 0; i < items.count; ++i) digest += weighted(items.dtype, load(items, i), (i + 1) % 83);
  return format_real("%.*e", 10, digest);
}

constexpr AntaresFill antares_functions = {fill_as_antares, antares_digest};

}  // namespace

const AntaresFill* const antares_fill = &antares_functions;

}  // namespace aotpack

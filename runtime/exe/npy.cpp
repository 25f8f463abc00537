#include "npy.h"

#include "../calls/context.h"
#include "system.h"

namespace aotpack {
namespace {

constexpr char magic[] = "\x93NUMPY";
constexpr int64 magic_size = sizeof magic - 1;

// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderReader {
 public:
  explicit HeaderReader(const char* text) : next_(text) {}

  Text descr;
  bool fortran_order = false;

  bool read(View& view) {
    unsigned seen = 0;
    if (!take("{")) return false;
    while (!take("}")) {
      Text key;
      if (!read_string(key) || !take(":")) return false;
      if (equal(key.c_str(), "descr") && read_string(descr)) {
        seen |= 1;
      } else if (equal(key.c_str(), "fortran_order") && ((fortran_order = take("True")) || take("False"))) {
        seen |= 2;
      } else if (equal(key.c_str(), "shape") && read_shape(view)) {
        seen |= 4;
      } else {
        return false;
      }
      take(",");
    }
    return seen == 7;
  }

 private:
  void skip_space() { next_ += strspn(next_, " \t\r\n"); }

  bool take(const char* token) {
    skip_space();
    const char* const rest = after(token, next_);
    if (rest) next_ = rest;
    return rest != nullptr;
  }

  bool read_string(Text& text) {
    if (!take("'") && !take("\"")) return false;
    const char* const end = strchr(next_, next_[-1]);
    if (!end) return false;
    text = format("{}", Piece(next_, end - next_));
    next_ = end + 1;
    return true;
  }

  bool read_shape(View& view) {
    if (!take("(")) return false;
    for (view.rank = 0; !take(")"); take(",")) {
      uint64 extent = 0;
      if (view.rank == max_rank || !read_digits(next_, max_size, extent)) return false;
      view.shape[view.rank++] = static_cast<int64>(extent);
      take("L");  // from Python 2
    }
    return true;
  }

  const char* next_;
};

char kind_of(DType dtype) {
  const TypeCode code = code_of(dtype);
  return code == signed_code ? 'i' : code == float_code ? 'f' : code == bool_code ? 'b' : 'u';
}

DType parse_descr(const char* descr) {
  descr += strspn(descr, "<>|=");
  if (equal(descr, "V2")) return DType::bfloat16;
  int index = 0;
  for (; index < static_cast<int>(DType::none); ++index) {
    const char kind = kind_of(static_cast<DType>(index));
    if (equal(descr, format("{}{}", Piece(&kind, 1), type_facts[index].size).c_str())) break;
  }
  return static_cast<DType>(index);
}

void swap_bytes(const View& view) {
  const int size = size_of(view.dtype);
  for (char* element = view.data; element < view.data + view.bytes(); element += size)
    for (int low = 0, high = size - 1; low < high; ++low, --high) {
      const char byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
}

bool reorder_from_fortran(View& view, Error& error) {
  View columns = view;
  int64 stride = 1;
  for (int axis = 0; axis < view.rank; stride *= view.shape[axis++]) columns.strides[axis] = stride;
  void* rows = nullptr;
  if (!allocate({}, view.bytes(), rows, error)) return false;
  view.data = static_cast<char*>(rows);
  copy_on_host(view, columns);
  os::release(columns.data);
  return true;
}

// `view.data` holds the whole file at first, and the elements alone in the end.
bool decode(const char* path, int64 file_size, View& view, Error& error) {
  const char* const file = view.data;
  if (file_size >= 4 && memcmp(file, "PK\3\4", 4) == 0)
    return error.refuse("{} is an archive, as numpy.savez and torch.save write\n  write one array with numpy.save",
                        path);
  if (file_size < magic_size + 6 || memcmp(file, magic, magic_size) != 0)
    return error.refuse("{} is not a .npy file\n  write it with numpy.save", path);
  const int version = static_cast<unsigned char>(file[magic_size]);
  if (version < 1 || version > 3) return error.refuse("{} has .npy version {}, and must have 1, 2 or 3", path, version);
  const int length_size = version == 1 ? 2 : 4;
  int64 header_size = 0;
  memcpy(&header_size, file + magic_size + 2, length_size);
  const int64 header_start = magic_size + 2 + length_size, data_start = header_start + header_size;
  if (data_start > file_size) return error.refuse("{} is truncated: it ends inside its header", path);

  const Text text = format("{}", Piece(file + header_start, header_size));
  HeaderReader header(text.c_str());
  if (!header.read(view)) return error.refuse("{} has a damaged header, or holds records instead of numbers", path);
  view.dtype = parse_descr(header.descr.c_str());
  if (view.dtype == DType::none)
    return error.refuse("{} holds the type '{}', and must hold bools, integers or floats", path, header.descr);
  if (!lay_out_densely(view) || view.bytes() > file_size - data_start)
    return error.refuse("{} is truncated: {} bytes are too few for {}", path, file_size - data_start,
                        describe_view(view));

  memmove(view.data, file + data_start, view.bytes());
  if (header.descr.c_str()[0] == '>') swap_bytes(view);
  if (view.dtype == DType::bool_)
    for (int64 i = 0; i < view.count; ++i) view.data[i] = view.data[i] != 0;
  return !header.fortran_order || reorder_from_fortran(view, error);
}

Bytes bytes_of(const void* data, int64 size) { return {static_cast<const unsigned char*>(data), size}; }

}  // namespace

bool read_npy(const char* path, View& view, Error& error) {
  view = {};
  int64 size = 0;
  Text reason;
  if (!os::read_file(path, view.data, size, reason)) return error.refuse("cannot read {}: {}", path, reason);
  return decode(path, size, view, error);
}

bool write_npy(const char* path, const View& view, Error& error) {
  const char kind = kind_of(view.dtype);
  const int size = size_of(view.dtype);
  Text header = format("{'descr': '{}{}{}', ", size == 1 ? "|" : "<", Piece(&kind, 1), size);
  header.add("'fortran_order': False, 'shape': (");
  for (int axis = 0; axis < view.rank; ++axis) header.add("{}, ", view.shape[axis]);
  header.add(")}");
  for (int64 padding = 63 - (magic_size + 4 + header.length()) % 64; padding > 0; --padding) header.add(" ");
  header.add("\n");

  const unsigned short version_and_length[] = {1, static_cast<unsigned short>(header.length())};
  const Bytes parts[] = {bytes_of(magic, magic_size), bytes_of(version_and_length, 4),
                         bytes_of(header.c_str(), header.length()), bytes_of(view.data, view.bytes())};
  Text reason;
  return os::replace_file(path, parts, reason) || error.refuse("cannot write {}: {}", path, reason);
}

}  // namespace aotpack

#include "bundle.h"

namespace aotpack {
namespace {

// Reads little-endian fields. A read out of bounds gives nothing, and is remembered.
struct Reader {
  Bytes bytes;
  bool overran = false;

  Bytes slice(uint64 offset, uint64 size) {
    const uint64 total = bytes.count;
    if (offset <= total && size <= total - offset) return {bytes.items + offset, static_cast<int64>(size)};
    overran = true;
    return {};
  }

  uint64 number(uint64 offset, int size) {
    const Bytes field = slice(offset, size);
    uint64 value = 0;
    for (int64 i = 0; i < field.count; ++i) value |= static_cast<uint64>(field[i]) << 8 * i;
    return value;
  }
};

bool is_whole_code_object(Bytes image) {
  constexpr uint64 amdgpu_machine = 224, hsa_abi = 64, no_bits = 8, section_size = 64, segment_size = 56;
  Reader elf{image};
  if (image.count < 64 || memcmp(image.items, "\177ELF\2\1", 6) != 0) return false;
  if (elf.number(7, 1) != hsa_abi || elf.number(18, 2) != amdgpu_machine) return false;
  if (elf.number(54, 2) != segment_size || elf.number(58, 2) != section_size) return false;

  Reader segments{elf.slice(elf.number(32, 8), elf.number(56, 2) * segment_size)};
  for (int64 at = 0; at < segments.bytes.count; at += segment_size)
    elf.slice(segments.number(at + 8, 8), segments.number(at + 32, 8));

  Reader sections{elf.slice(elf.number(40, 8), elf.number(60, 2) * section_size)};
  for (int64 at = 0; at < sections.bytes.count; at += section_size)
    if (sections.number(at + 4, 4) != no_bits) elf.slice(sections.number(at + 24, 8), sections.number(at + 32, 8));

  const bool has_section_names = elf.number(62, 2) < elf.number(60, 2);
  return has_section_names && !elf.overran;
}

// False for an entry that is no GPU's, such as the host's empty one.
bool read_id(Bytes id, Code& code) {
  char text[sizeof code.target + 32] = {};
  if (id.count == 0 || id.count >= static_cast<int64>(sizeof text)) return false;
  memcpy(text, id.items, id.count);
  const char* const amd = after("hipv4-amdgcn-amd-amdhsa--", text);
  const char* const nvidia = after("cuda-nvptx64-nvidia-cuda--", text);
  if (!amd && !nvidia) return false;
  code.vendor = amd ? Vendor::amd : Vendor::nvidia;
  copy_text(code.target, amd ? amd : nvidia);
  return true;
}

// 75 for sm_75.
int64 capability(const char* target) {
  const char* digits = after("sm_", target);
  uint64 value = 0;
  return digits && read_digits(digits, 9999, value) ? static_cast<int64>(value) : -1;
}

}  // namespace

bool read_bundle(Bytes bundle, const char* origin, List<Code>& codes, Error& error) {
  constexpr char magic[] = "__CLANG_OFFLOAD_BUNDLE__";
  constexpr int64 magic_size = sizeof magic - 1;
  if (bundle.count > 0 && memcmp(bundle.items, magic, bundle.count < magic_size ? bundle.count : magic_size) != 0)
    return error.fail(Status::bad_package, "{} is not an uncompressed offload bundle", origin);

  Reader reader{bundle};
  uint64 at = magic_size + 8;
  for (uint64 left = reader.number(magic_size, 8); left > 0 && !reader.overran; --left) {
    Code code{};
    code.image = reader.slice(reader.number(at, 8), reader.number(at + 8, 8));
    const Bytes id = reader.slice(at + 24, reader.number(at + 16, 8));
    at += 24 + id.count;
    if (reader.overran || !read_id(id, code)) continue;
    if (code.vendor == Vendor::amd ? !is_whole_code_object(code.image) : code.image.count == 0)
      return error.fail(Status::bad_package, "{} is damaged: its code for {} is not whole", origin, code.target);
    if (code.vendor == Vendor::amd) code.object_version = code.image[8] + 2;
    if (!codes.push(code)) return error.out_of_memory();
  }
  return !reader.overran ||
         error.fail(Status::bad_package, "{} is truncated: it ends after {} bytes", origin, bundle.count);
}

bool amd_target_fits(const char* code_target, const char* gpu_target) {
  const size_t length = strcspn(code_target, ":");
  if (length != strcspn(gpu_target, ":") || strncmp(code_target, gpu_target, length) != 0) return false;
  for (const char* setting = code_target + length; *setting;) {
    const int64 size = 1 + strcspn(setting + 1, ":");
    if (!strstr(gpu_target, format("{}", Piece(setting, size)).c_str())) return false;
    setting += size;
  }
  return true;
}

const Code* find_code(const List<Code>& codes, Vendor vendor, const char* gpu_target) {
  const Code* best = nullptr;
  for (const Code& code : codes) {
    if (code.vendor != vendor) continue;
    if (vendor == Vendor::amd) {
      if (amd_target_fits(code.target, gpu_target)) return &code;
    } else if (capability(code.target) <= capability(gpu_target)) {
      if (!best || capability(code.target) > capability(best->target)) best = &code;
    }
  }
  return best;
}

}  // namespace aotpack

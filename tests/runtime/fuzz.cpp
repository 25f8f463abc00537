// Feeds the readers seeded mutations of good files, each in an allocation of exactly its size.
// Usage: fuzz bundle|elf|npy COUNT FILE...   It prints how many were accepted and refused.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "runtime/driver/bundle.h"
#include "runtime/exe/npy.h"
#include "runtime/exe/system.h"
#include "runtime/os/os.h"

using namespace aotpack;

namespace {

std::string input;
std::mt19937_64 generator(1);
volatile unsigned char sink;

// Most of a file is payload, so changes gather at the ends, where its tables are.
size_t pick_place() {
  const size_t near = generator() % std::min<size_t>(input.size(), generator() % 2 ? 130 : 1100);
  return generator() % 8 == 0 ? generator() % input.size() : generator() % 3 ? near : input.size() - 1 - near;
}

void mutate() {
  constexpr const char* tokens[] = {"(", ")", ",", "'", "}", "0,", "1099511627776,", "True", ">", "b1", "V2", "-1"};
  const uint64 edges[] = {0, 1, input.size(), input.size() - 1, ~0ull, ~0ull - 63, 1ull << 63, 1ull << 32, generator()};
  const size_t place = pick_place();
  switch (generator() % 8) {
    case 0:
      return input.resize(place);
    case 1:
      input.insert(place, tokens[generator() % std::size(tokens)]);
      return;
    case 2:
    case 3:
    case 4:
      input[place] ^= 1 << generator() % 8;
      return;
    default:
      const size_t width = size_t(1) << generator() % 4, start = place / width * width;
      memcpy(&input[start], &edges[generator() % std::size(edges)], std::min(width, input.size() - start));
  }
}

std::string bundle_of(const std::string& image) {
  const std::string id = "hipv4-amdgcn-amd-amdhsa--gfx1031";
  const uint64 table[4] = {1, 24 + sizeof table + id.size(), image.size(), id.size()};
  return "__CLANG_OFFLOAD_BUNDLE__" + std::string(reinterpret_cast<const char*>(table), sizeof table) + id + image;
}

// As a driver does, which is given no length.
void follow_headers(const unsigned char* elf) {
  const auto field = [&](uint64 offset, int size) {
    uint64 value = 0;
    memcpy(&value, elf + offset, size);
    return value;
  };
  const auto touch = [&](uint64 offset, uint64 size) { sink = size ? elf[offset] + elf[offset + size - 1] : 0; };
  for (uint64 index = 0, at = field(32, 8); index < field(56, 2); ++index, at += field(54, 2))
    touch(field(at + 8, 8), field(at + 32, 8));
  for (uint64 index = 0, at = field(40, 8); index < field(60, 2); ++index, at += field(58, 2))
    if (field(at + 4, 4) != 8) touch(field(at + 24, 8), field(at + 32, 8));
}

bool try_bundle(const std::string& text, Error& error) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  List<Code> codes;
  if (!read_bundle({bytes.data(), int64(bytes.size())}, "it", codes, error)) return false;
  for (const Code& code : codes) {
    sink = code.image[0] + code.image[code.image.count - 1] + !find_code(codes, code.vendor, code.target);
    if (code.vendor == Vendor::amd) follow_headers(code.image.items);
  }
  return true;
}

bool try_npy(Error& error) {
  View view;
  const bool accepted = read_npy("it", view, error);
  if (accepted && view.count > 0) sink = view.data[0] + view.data[view.bytes() - 1];
  os::release(view.data);
  return accepted;
}

}  // namespace

bool os::read_file(const char*, char*& data, int64& size, Text&) {
  size = input.size();
  data = static_cast<char*>(os::allocate(size));
  memcpy(data, input.data(), size);
  return true;
}

bool os::replace_file(const char*, Span<const Bytes>, Text&) { return false; }

int main(int argc, char** argv) {
  const std::string kind = argv[1];
  std::vector<std::string> seeds;
  for (int index = 3; index < argc; ++index) {
    std::ifstream file(argv[index], std::ios::binary);
    seeds.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  int counts[2] = {};
  for (int left = std::atoi(argv[2]); left > 0; --left) {
    input = seeds[left % seeds.size()];
    for (int changes = 1 + generator() % 3; changes > 0 && !input.empty(); --changes) mutate();
    Error error;
    const bool accepted = kind == "npy" ? try_npy(error) : try_bundle(kind == "elf" ? bundle_of(input) : input, error);
    if (accepted == error.failed() || accepted != error.text.empty()) return 1;
    ++counts[accepted];
  }
  std::printf("%d %d\n", counts[true], counts[false]);
}

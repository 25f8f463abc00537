// Kernels are compiled with clang's address and undefined-behaviour checks, set to call the functions at the end of
// this file. Unlike guard pages that is exact to the byte on both sides, and puts no signal handler in the host.

#include "access.h"

#include "buffers.h"

namespace aotpack::sim {
namespace {

enum class Use { read, write };

Launch launch;

// Like a TLB: by page number, the part of that page that is known to be good for reading and writing.
constexpr int known_bits = 10;
Range known[1 << known_bits];

// Hashed, since the system gives large buffers addresses whose low bits are alike.
Range& known_around(uintptr_t address) { return known[address / page_size * 0x9e3779b97f4a7c15 >> (64 - known_bits)]; }

// The pages of shared memory that this launch has used: a package may have far more than one kernel needs.
Range used_shared;
unsigned char shared_poison;

void fill(Range range, unsigned char byte) { memset(reinterpret_cast<void*>(range.begin), byte, range.size()); }

Range pages_of(uintptr_t address, size_t size) {
  return {address / page_size * page_size, (address + size + page_size - 1) / page_size * page_size};
}

void use_shared(Range range) {
  if (!used_shared.size()) used_shared = {range.begin, range.begin};
  if (range.begin < used_shared.begin) {
    fill({range.begin, used_shared.begin}, shared_poison);
    used_shared.begin = range.begin;
  }
  if (range.end > used_shared.end) {
    fill({used_shared.end, range.end}, shared_poison);
    used_shared.end = range.end;
  }
}

// The first argument that points into the buffer, or -1.
int argument_for(const Buffer& buffer) {
  for (int index = 0; index < launch.kernel->parameter_count; ++index)
    if (buffer.guarded.holds(pointer_argument(*launch.kernel, launch.arguments, index), 1)) return index;
  return -1;
}

// The pages around an access, as far as they may be used. Stops the launch if the access itself may not.
Range admit(uintptr_t address, size_t size, Use use) {
  const Range pages = pages_of(address, size);
  if (running_lane_stack().holds(address, size)) return pages;
  if (shared_section().holds(address, size)) {
    use_shared(pages.within(shared_section()));
    return pages.within(shared_section());
  }

  const char* verb = use == Use::read ? "read" : "write";
  Buffer* buffer = buffer_near(address);
  const int argument = buffer ? argument_for(*buffer) : -1;
  if (argument < 0)
    stop(illegal_address, "out-of-bounds %s of %llu bytes at 0x%llx, far from every argument's buffer", verb,
         Count(size), Count(address));
  if (!buffer->bytes.holds(address, size))
    stop(illegal_address, "out-of-bounds %s of %llu bytes at offset %lld of argument %d's buffer of %llu bytes", verb,
         Count(size), static_cast<long long>(address - buffer->bytes.begin), argument, Count(buffer->bytes.size()));
  prepare(*buffer, pages);
  return pages.within(buffer->bytes);
}

__attribute__((noinline)) void check_unknown(uintptr_t address, size_t size, Use use) {
  const bool in_constant_table = library_image().holds(address, size) && !shared_section().holds(address, 1);
  if (size == 0 || (in_constant_table && use == Use::read)) return;
  known_around(address) = admit(address, size, use);
}

inline void check(const void* pointer, size_t size, Use use) {
  const uintptr_t address = uintptr_t(pointer);
  count_step();
  if (!known_around(address).holds(address, size)) check_unknown(address, size, use);
}

// What clang passes to its undefined-behaviour handlers.
struct SourcePlace {
  const char* file;
  unsigned line, column;
};

struct TypeDescription {
  uint16_t kind;
  uint16_t width;  // of an integer: twice the log of its bits, plus 1 if it's signed
  char name[1];
};

struct AlignmentCheck {
  SourcePlace place;
  const TypeDescription* type;
  unsigned char log_alignment;
};

struct IndexCheck {
  SourcePlace place;
  const TypeDescription* array;
  const TypeDescription* index;
};

}  // namespace

void begin_checking(const Launch& wanted) {
  launch = wanted;
  used_shared = {};
  memset(known, 0, sizeof known);
}

void poison_shared_memory(unsigned char poison) {
  shared_poison = poison;
  if (used_shared.size()) fill(used_shared, poison);
}

void stop_for_misalignment(Count address, unsigned alignment, int line) {
  stop(illegal_address, "misaligned access on line %d: the address is %llu bytes past a multiple of %u", line,
       address % alignment, alignment);
}

extern "C" {

void __asan_load1(const void* address) { check(address, 1, Use::read); }
void __asan_load2(const void* address) { check(address, 2, Use::read); }
void __asan_load4(const void* address) { check(address, 4, Use::read); }
void __asan_load8(const void* address) { check(address, 8, Use::read); }
void __asan_load16(const void* address) { check(address, 16, Use::read); }
void __asan_loadN(const void* address, size_t size) { check(address, size, Use::read); }

void __asan_store1(void* address) { check(address, 1, Use::write); }
void __asan_store2(void* address) { check(address, 2, Use::write); }
void __asan_store4(void* address) { check(address, 4, Use::write); }
void __asan_store8(void* address) { check(address, 8, Use::write); }
void __asan_store16(void* address) { check(address, 16, Use::write); }
void __asan_storeN(void* address, size_t size) { check(address, size, Use::write); }

void* __asan_memmove(void* to, const void* from, size_t size) {
  check(from, size, Use::read);
  check(to, size, Use::write);
  return memmove(to, from, size);
}

void* __asan_memcpy(void* to, const void* from, size_t size) { return __asan_memmove(to, from, size); }

void* __asan_memset(void* to, int byte, size_t size) {
  check(to, size, Use::write);
  return memset(to, byte, size);
}

void __asan_handle_no_return() {}

void __ubsan_handle_type_mismatch_v1_abort(const AlignmentCheck* check, uintptr_t address) {
  stop_for_misalignment(address, 1u << check->log_alignment, check->place.line);
}

void __ubsan_handle_alignment_assumption_abort(const SourcePlace* place, uintptr_t address, size_t alignment) {
  stop_for_misalignment(address, alignment, place->line);
}

void __ubsan_handle_out_of_bounds_abort(const IndexCheck* check, uint64_t bits) {
  const int unused_bits = 64 - (1 << (check->index->width >> 1));
  const long long index = check->index->width & 1 ? int64_t(bits << unused_bits) >> unused_bits : int64_t(bits);
  stop(illegal_address, "out-of-bounds index %lld of %s on line %u", index, check->array->name, check->place.line);
}

void __ubsan_handle_local_out_of_bounds_abort() {
  stop(illegal_address, "out-of-bounds access to a shared, local or constant array");
}

void __ubsan_handle_divrem_overflow_abort(const SourcePlace* place) {
  stop(launch_failure, "integer division by zero on line %u", place->line);
}

}  // extern "C"

}  // namespace aotpack::sim

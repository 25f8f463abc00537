// The part of a tensor that a thread's tile of a stencil reads, and the rows that it writes.

namespace ap {

#ifndef AOTPACK_HOST
// Small elements stay packed until they're used, which saves registers. Every index must be a constant once loops are
// unrolled, or the row goes to memory.
template <typename T, int32 Width>
struct Row {
  uint32 words[(Width * sizeof(T) + 3) / 4];

  AP_FN void load(const T* first) { load_words<sizeof(words) / 4>(words, first); }

  AP_FN T operator[](uint32 column) const {
    if constexpr (sizeof(T) == 1) {
      return T(byte_of(words[column / 4], column % 4));
    } else if constexpr (sizeof(T) == 2) {
      return bit_cast<T>(uint16(words[column / 2] >> column % 2 * 16));
    } else if constexpr (sizeof(T) == 4) {
      return bit_cast<T>(words[column]);
    } else {
      return bit_cast<T>(words[2 * column] | uint64(words[2 * column + 1]) << 32);
    }
  }
};
#endif

#ifndef AOTPACK_HOST
// A pack of whole words, to any address.
template <typename T, int32 Lanes>
AP_FN void store_anywhere(T* first, const Pack<T, Lanes>& pack) {
  uint32 words[sizeof(T) * Lanes / 4] = {};
#pragma unroll
  for (int32 lane = 0; lane < Lanes; ++lane) {
    if constexpr (sizeof(T) == 1) {
      words[lane / 4] |= uint32(uint8(pack[lane])) << lane % 4 * 8;
    } else if constexpr (sizeof(T) == 2) {
      words[lane / 2] |= uint32(bit_cast<uint16>(pack[lane])) << lane % 2 * 16;
    } else if constexpr (sizeof(T) == 4) {
      words[lane] = bit_cast<uint32>(pack[lane]);
    } else {
      words[2 * lane] = uint32(bit_cast<uint64>(pack[lane]));
      words[2 * lane + 1] = uint32(bit_cast<uint64>(pack[lane]) >> 32);
    }
  }
  store_words<sizeof(T) * Lanes / 4>(first, words);
}
#endif

}  // namespace ap

// Neighbouring elements that move to and from memory in one access.

namespace ap {

template <typename T, int32 Lanes>
struct alignas(sizeof(T) * (64 % Lanes ? 1 : Lanes)) Pack {
  T lanes[Lanes];
  AP_FN T& operator[](int64 lane) { return lanes[lane]; }
  AP_FN T operator[](int64 lane) const { return lanes[lane]; }
};

template <int32 Lanes, typename T>
AP_FN bool is_aligned(const T* address) {
  return reinterpret_cast<uint64>(address) % (sizeof(T) * Lanes) == 0;
}

#ifndef AOTPACK_HOST
// Compilers split the copy of a struct of small elements, but keep a vector of words whole.
template <int32 Bytes>
struct Words {
  typedef uint32 type __attribute__((vector_size(Bytes), may_alias));
};
#endif

#ifndef AOTPACK_HOST
template <int32 Lanes, typename T>
AP_FN Pack<T, Lanes> load(const T* first) {
  if constexpr (sizeof(T) * Lanes < 4) {
    return *reinterpret_cast<const Pack<T, Lanes>*>(first);
  } else {
    return bit_cast<Pack<T, Lanes>>(*reinterpret_cast<const typename Words<sizeof(T) * Lanes>::type*>(first));
  }
}
#endif

#ifndef AOTPACK_HOST
template <int32 Lanes, typename T>
AP_FN Pack<T, Lanes> load_once(const T* first) {
  if constexpr (sizeof(T) * Lanes == 16) {
    return bit_cast<Pack<T, Lanes>>(stream(reinterpret_cast<const Words<16>::type*>(first)));
  } else {
    return load<Lanes>(first);
  }
}
#endif

#ifndef AOTPACK_HOST
template <int32 Lanes, typename T>
AP_FN Pack<T, Lanes> load_anywhere(const T* first) {
  if constexpr (sizeof(T) * Lanes < 4) {
    Pack<T, Lanes> pack;
#pragma unroll
    for (int32 lane = 0; lane < Lanes; ++lane) pack[lane] = first[lane];
    return pack;
  } else {
    Pack<uint32, sizeof(T) * Lanes / 4> words;
    load_words<sizeof(words) / 4>(words.lanes, first);
    return bit_cast<Pack<T, Lanes>>(words);
  }
}
#endif

#ifndef AOTPACK_HOST
template <typename T, int32 Lanes>
AP_FN void store(T* first, Pack<T, Lanes> pack) {
  if constexpr (sizeof(pack) < 4) {
    *reinterpret_cast<Pack<T, Lanes>*>(first) = pack;
  } else {
    using Vector = typename Words<sizeof(pack)>::type;
    *reinterpret_cast<Vector*>(first) = bit_cast<Vector>(pack);
  }
}
#endif

}  // namespace ap

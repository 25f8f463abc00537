// The language's types. Device code includes no system header, and `long` differs between Windows and Linux.

using int8 = signed char;

using int16 = short;

using int32 = int;

using int64 = long long;

using uint8 = unsigned char;

using uint16 = unsigned short;

using uint32 = unsigned;

using uint64 = unsigned long long;

struct float16 {
  uint16 bits;
};

struct bfloat16 {
  uint16 bits;
};

// Parameters that C has no words for.
#include <array>

struct Opaque;
typedef float Vector __attribute__((ext_vector_type(3)));
enum Extreme : long long { least = -9223372036854775807ll - 1 };

class Hidden {
  int a;
  char b;
};
struct Derived : Hidden {
  char a;
};
struct Virtual {
  virtual __device__ int get() const { return value; }
  int value;
};
union Either {
  char bytes[5];
  struct {
    short low, high;
  };
};
struct Node {
  Node* children[2];
  const char* const name;
  float (*function)(float);
  int (*rows)[4];
};
#pragma pack(push, 2)
struct Paired {
  char small;
  int middle;
  double large;
};
#pragma pack(pop)
struct context {
  int launch;
};
struct Counter {
  static __device__ int count;
};

__device__ int Counter::count;
__device__ Node* root;
__constant__ const float built_in[2] = {1, 2};

__global__ void take(Opaque*, Vector, Extreme, Derived, Virtual*, Either, Paired, context error, std::array<int, 3>,
                     const int& index, __int128, const float* const* rows, float* out) {
  static __device__ int calls;
  *out = built_in[index] + rows[0][++calls];
}

struct Negate {
  __device__ float operator()(float x) const { return -x; }
};
template <typename Function>
__global__ void apply(Function function, float* x) {
  *x = function(*x);
}
template __global__ void apply(Negate, float*);

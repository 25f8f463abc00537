// Keeps a picture on the GPU, and renders a fade from it on several threads.
#include <cstdio>
#include <future>

#include "brighten.hpp"

using Picture = std::vector<uint8_t>;

constexpr int64_t shape[] = {90, 160};

brighten_tensor_t view(const Picture& picture) {
  return brighten_host_tensor(picture.data(), BRIGHTEN_DTYPE_UINT8, 2, shape);
}

int main() try {
  const brighten::Context gpu;
  const brighten::DeviceTensor still(gpu, BRIGHTEN_DTYPE_UINT8, {shape[0], shape[1]});
  gpu.copy(still, view(Picture(shape[0] * shape[1], 200)));

  std::vector<std::future<Picture>> frames;
  for (int step = 0; step <= 4; ++step)
    frames.push_back(std::async(std::launch::async, [&, step] {
      Picture frame(shape[0] * shape[1]);
      gpu.brighten(still, step / 4.0f, view(frame));
      return frame;
    }));
  for (std::future<Picture>& frame : frames) std::printf("%d\n", frame.get().back());
} catch (const brighten::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

// Calls into each part of the libraries that is built on demand, and prints what it gives.
#include <cxxabi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <future>
#include <memory_resource>
#include <random>
#include <regex>
#include <typeinfo>
#include <vector>

#ifdef _WIN32
extern "C" __declspec(dllimport) int IsCharUpperA(char letter);
#else
#define IsCharUpperA isupper
#endif

int main() {
  std::pmr::vector<int> numbers = {3, 1, 2};
  std::sort(numbers.begin(), numbers.end());
  printf("%d %d\n", numbers.front(), std::random_device()() != std::random_device()());

  std::filesystem::create_directories("outer/inner");
  printf("%s\n", std::filesystem::directory_iterator("outer")->path().filename().string().c_str());

  char text[32] = {};
  std::to_chars(text, text + sizeof text, 0.1 + 0.2);
  printf("%s %d\n", text, std::regex_match(text, std::regex("0\\.30+4")));
  printf("%s\n", abi::__cxa_demangle(typeid(const float*).name(), nullptr, nullptr, nullptr));

  volatile long double eight = std::stold("8");
  printf("%g\n", std::async([&] { return static_cast<double>(std::cbrt(eight) + std::log2(eight)); }).get());

  pthread_t thread;
  void* answer = nullptr;
  pthread_create(&thread, nullptr, [](void* given) { return given; }, text);
  pthread_join(thread, &answer);
  timeval now;
  timespec same;
  gettimeofday(&now, nullptr);
  clock_gettime(CLOCK_REALTIME, &same);
  printf("%d %d %d\n", answer == text, std::abs(same.tv_sec - now.tv_sec) < 60, IsCharUpperA('A') != 0);
}

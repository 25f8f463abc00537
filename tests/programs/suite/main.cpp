// The C and C++ libraries, in a file with no device code.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "cases.h"

static std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> all;
  return all;
}

bool add_case(const char* name, void (*run)()) { return cases().emplace(name, run).second; }

int main(int argc, char** argv) {
  cases().at(argc == 2 ? argv[1] : "")();
  std::cout << "passed" << std::endl;
}

CASE(exceptions_unwind_the_stack) {
  struct Counted {
    int& count;
    ~Counted() { ++count; }
  };
  int destroyed = 0;
  try {
    Counted counted{destroyed};
    destroyed = std::stoi("not a number");
  } catch (const std::invalid_argument&) {
    destroyed += 10;
  }
  EXPECT_EQUAL(destroyed, 11);
}

CASE(threads_have_their_own_variables_and_destroy_them) {
  static std::atomic<int> total;
  struct Share {
    int value = 0;
    ~Share() { total += value; }
  };
  std::vector<std::thread> threads;
  for (int number = 1; number <= 4; ++number)
    threads.emplace_back([number] {
      static thread_local Share share;
      share.value += number;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQUAL(total, 10);
}

CASE(streams_and_printf_format_numbers) {
  std::ofstream("numbers.txt") << std::fixed << std::setprecision(3) << 2.5 << ' ' << (1ll << 40);
  std::string first;
  double second = 0;
  std::ifstream("numbers.txt") >> first >> second;
  EXPECT(first == "2.500" && second == 1099511627776.0);
  char text[32];
  snprintf(text, sizeof text, "%zu %lld %g", sizeof(int), -1ll << 40, 1e-5);
  EXPECT(std::string(text) == "4 -1099511627776 1e-05");
}

CASE(math_functions_are_the_hosts) {
  volatile float three = 3, four = 4;
  EXPECT_EQUAL(std::hypot(three, four), 5);
  EXPECT_EQUAL(std::pow(three, four), 81);
  EXPECT(std::fabs(std::erf(three / 6.0) - 0.5204998778130465) < 1e-15);
  volatile __int128 wide = static_cast<__int128>(35) << 70;
  EXPECT_EQUAL(static_cast<int>(wide / (wide / 5)), 5);
}

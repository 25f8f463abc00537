#include "status.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#include <atomic>
#include <string>
#include <utility>

#include "program.h"

namespace aotpack::programs {
namespace {

struct ErrorWords {
  int code;
  const char *hip_name, *cuda_name, *text;
};

constexpr ErrorWords error_table[] = {
#define AOTPACK_ERROR(number, hip, cuda, text) {number, #hip, #cuda, text},
#include <aotpack/host/errors.inc>
#undef AOTPACK_ERROR
};

const ErrorWords& words_for(hipError_t error) {
  for (const ErrorWords& words : error_table)
    if (words.code == error) return words;
  return words_for(hipErrorUnknown);
}

struct StartFailure {
  hipError_t error;
  std::string account;
};

thread_local hipError_t last_error = hipSuccess;
std::atomic<const StartFailure*> start_failure;

}  // namespace

hipError_t remember(hipError_t error) { return last_error = error; }

void explain_start_failure(hipError_t error, const char* account) {
  // Many programs check no status, and would go on in silence with memory that was never written.
  if (this_program.is_exe) {
    fprintf(stderr, "%s: %s\n", this_program.package.name, account);
  } else {
    start_failure = new StartFailure{error, account};
  }
}

}  // namespace aotpack::programs

using namespace aotpack::programs;

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

hipError_t hipPeekAtLastError() { return last_error; }

const char* hipGetErrorName(hipError_t error) { return words_for(error).hip_name; }

const char* cudaGetErrorName(cudaError_t error) { return words_for(error).cuda_name; }

const char* hipGetErrorString(hipError_t error) {
  const StartFailure* const failure = start_failure;
  return failure && failure->error == error ? failure->account.c_str() : words_for(error).text;
}

// Exports the mock as a driver does, through cuGetProcAddress.
#include <string_view>

#include "heddle/export.h"
#include "tests/support/mock_cuda.hpp"

namespace {

const heddle::test::MockCuda& mock = *new heddle::test::MockCuda;

}  // namespace

extern "C" {

#undef cuGetProcAddress  // cuda.h renames it to a later version.
HEDDLE_API CUresult cuGetProcAddress(const char* wanted, void** address, int, cuuint64_t) {
#define HEDDLE_FIND(name, version) \
  if (std::string_view(wanted) == #name) *address = reinterpret_cast<void*>(heddle::runtime::driver().name);
  HEDDLE_DRIVER_FUNCTIONS(HEDDLE_FIND)
  return CUDA_SUCCESS;
}

HEDDLE_API void* mock_last_stream() { return mock.launches.back().stream; }
HEDDLE_API int mock_last_device() { return mock.launches.back().device; }
HEDDLE_API int mock_pool_allocations() { return mock.pool_allocations; }
}

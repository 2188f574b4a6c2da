// Exports the mock under the driver's names. Each is an indirect function, which the loader resolves to the
// mock's own, so none needs a wrapper.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "heddle/export.h"
#include "tests/support/mock_cuda.hpp"

namespace {

const heddle::test::MockCuda& mock = *new heddle::test::MockCuda;

}  // namespace

extern "C" {

// NOLINTBEGIN(bugprone-macro-parentheses, readability-redundant-declaration)
#define HEDDLE_EXPORT(name)                                                   \
  decltype(&name) resolve_##name() { return heddle::runtime::driver().name; } \
  decltype(name) name __attribute__((ifunc("resolve_" #name)));
HEDDLE_DRIVER_FUNCTIONS(HEDDLE_EXPORT)
// NOLINTEND(bugprone-macro-parentheses, readability-redundant-declaration)

HEDDLE_API void* mock_last_stream() { return mock.launches.back().stream; }
HEDDLE_API int mock_last_device() { return mock.launches.back().device; }
}

// The CUDA driver, loaded at run time so that everything else works on a machine without one.
//
// cuda.h renames a function whenever its signature changes (cuMemAlloc is cuMemAlloc_v2). Each is looked up
// under that expanded name, so its type here is always the type of the symbol, whatever the driver's version.
#pragma once

#include <cuda.h>

#include <string>

// clang-format off
#define HEDDLE_DRIVER_FUNCTIONS(X)                                                                            \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName)                                                           \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute)                               \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxGetState)                      \
  X(cuDevicePrimaryCtxReset)                                                                                  \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetId)                  \
  X(cuCtxGetDevice) X(cuCtxSynchronize)                                                                       \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute)    \
  X(cuOccupancyMaxActiveClusters) X(cuLaunchKernel)                                                           \
  X(cuMemAlloc) X(cuMemFree) X(cuMemGetInfo) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync)   \
  X(cuMemsetD8Async) X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute)                          \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync)                                                                \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuThreadExchangeStreamCaptureMode)            \
  X(cuStreamBeginCapture) X(cuStreamEndCapture)                                                               \
  X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuGraphDestroy)                     \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize) X(cuEventElapsedTime)
// clang-format on

namespace heddle::runtime {

/// Call it as `check(driver().cuMemFree(pointer), "freeing a table")`.
struct Driver {
#define HEDDLE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HEDDLE_DRIVER_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE
};

/// Loads and initialises the driver on first use. Throws `no_gpu`, with the reason.
const Driver& driver();
/// Whether `driver` would succeed.
bool has_gpu();
/// The CUDA version that the driver supports, as 1000 * major + 10 * minor; 0 if `driver` has not started
/// one.
int started_driver_version();

/// The table of one library file, not yet initialised. A function that it lacks gives CUDA_ERROR_NOT_FOUND.
Driver load_driver(const std::string& file);
/// For tests: `driver` returns `replacement` until this is called with null.
void replace_driver(const Driver* replacement);

std::string describe_driver_error(CUresult result, const char* doing);
[[noreturn]] void throw_driver_error(CUresult result, const char* doing);

/// Throws `out_of_memory` or `driver` unless the call succeeded.
inline void check(CUresult result, const char* doing) {
  if (result != CUDA_SUCCESS) throw_driver_error(result, doing);
}

}  // namespace heddle::runtime

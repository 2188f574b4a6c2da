// The CUDA driver, loaded at run time so that everything else works on a machine without one.
//
// A function may have several versions, and cuda.h names the latest, which an older driver lacks. So each is
// listed with the CUDA release that introduced the version to use, which gives both its type and its address.
// Every driver since CUDA 12.0 has them all, except for the one that came with green contexts.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#if CUDA_VERSION < 12040
using CUgreenCtx = struct CUgreenCtx_st*;
using PFN_cuStreamGetGreenCtx_v12040 = CUresult (*)(CUstream, CUgreenCtx*);
#endif

// clang-format off
#define HEDDLE_DRIVER_FUNCTIONS(X)                                                                           \
  X(cuInit, 2000) X(cuDriverGetVersion, 2020) X(cuGetErrorName, 6000)                                        \
  X(cuDeviceGet, 2000) X(cuDeviceGetCount, 2000) X(cuDeviceGetName, 2000) X(cuDeviceGetAttribute, 2000)      \
  X(cuDevicePrimaryCtxRetain, 7000) X(cuDevicePrimaryCtxRelease, 11000) X(cuDevicePrimaryCtxGetState, 7000)  \
  X(cuDevicePrimaryCtxReset, 11000)                                                                          \
  X(cuCtxGetCurrent, 4000) X(cuCtxSetCurrent, 4000) X(cuCtxPushCurrent, 4000) X(cuCtxPopCurrent, 4000)       \
  X(cuCtxGetId, 12000) X(cuCtxGetDevice, 2000) X(cuCtxSynchronize, 2000)                                     \
  X(cuModuleLoadData, 2000) X(cuModuleUnload, 2000) X(cuModuleGetFunction, 2000) X(cuFuncGetAttribute, 2020) \
  X(cuFuncSetAttribute, 9000) X(cuOccupancyMaxActiveClusters, 11070) X(cuLaunchKernel, 4000)                 \
  X(cuLaunchKernelEx, 11060)                                                                                 \
  X(cuMemAlloc, 3020) X(cuMemFree, 3020) X(cuMemGetInfo, 3020) X(cuMemcpyHtoDAsync, 3020)                    \
  X(cuMemcpyDtoHAsync, 3020) X(cuMemcpyDtoDAsync, 3020) X(cuMemsetD8Async, 3020)                             \
  X(cuMemPoolCreate, 11020) X(cuMemPoolTrimTo, 11020) X(cuMemPoolSetAttribute, 11020)                        \
  X(cuMemAllocFromPoolAsync, 11020) X(cuMemFreeAsync, 11020)                                                 \
  X(cuStreamCreate, 2000) X(cuStreamDestroy, 4000) X(cuStreamSynchronize, 2000) X(cuStreamGetCtx, 9020)      \
  X(cuStreamGetGreenCtx, 12040)                                                                              \
  X(cuThreadExchangeStreamCaptureMode, 10010) X(cuStreamBeginCapture, 10010) X(cuStreamEndCapture, 10000)    \
  X(cuStreamGetCaptureInfo, 11030)                                                                           \
  X(cuGraphInstantiateWithFlags, 11040) X(cuGraphLaunch, 10000) X(cuGraphExecDestroy, 10000)                 \
  X(cuGraphDestroy, 10000)                                                                                   \
  X(cuUserObjectCreate, 11030) X(cuUserObjectRelease, 11030) X(cuGraphRetainUserObject, 11030)               \
  X(cuEventCreate, 2000) X(cuEventDestroy, 4000) X(cuEventRecord, 2000) X(cuEventSynchronize, 2000)          \
  X(cuEventElapsedTime, 2000)
// clang-format on

namespace heddle::runtime {

/// Call it as `check(driver().cuMemFree(pointer), "freeing a table")`.
struct Driver {
#define HEDDLE_DECLARE(name, version) PFN_##name##_v##version name = nullptr;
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

/// The table of what `find` finds. Any other function gives CUDA_ERROR_NOT_FOUND.
Driver bind_driver(PFN_cuGetProcAddress_v11030 find);
/// The table of one library file, not yet initialised. Throws `no_gpu` unless it supports CUDA 12.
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

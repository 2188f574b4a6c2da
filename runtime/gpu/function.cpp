#include "runtime/gpu/function.hpp"

#include <fmt/core.h>

namespace heddle::runtime {
namespace {

[[noreturn]] void refuse_image(CUresult result, const Binary& binary, const std::string& symbol) {
  std::string doing = fmt::format("loading {}, compiled for sm_{}", symbol, binary.arch);
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_INVALID_IMAGE) {
    int version = 0;
    driver().cuDriverGetVersion(&version);
    doing += fmt::format("; the driver supports CUDA {}.{}, and may be older than the NVRTC that compiled it",
                         version / 1000, version % 1000 / 10);
  }
  throw_driver_error(result, doing.c_str());
}

}  // namespace

ClustersUnavailable::ClustersUnavailable(int blocks)
    : Error(ErrorKind::driver, fmt::format("this GPU has no room for a cluster of {} blocks", blocks)) {}

Function::Function(const Binary& binary, const std::string& symbol, const std::shared_ptr<Device>& device) {
  const bool native = !binary.cubin.empty() && cubin_runs_on(binary.arch, device->arch());
  CUmodule module = nullptr;
  if (const CUresult result =
          driver().cuModuleLoadData(&module, (native ? binary.cubin : binary.ptx).c_str())) {
    refuse_image(result, binary, symbol);
  }
  module_.reset(module, [device](CUmodule loaded) {
    device->release([loaded](const Driver& cuda) { cuda.cuModuleUnload(loaded); });
  });
  // Modules load lazily, which a launch under stream capture cannot do. Asking for the function loads it.
  if (const CUresult result = driver().cuModuleGetFunction(&function_, module, symbol.c_str())) {
    refuse_image(result, binary, symbol);
  }
}

int Function::attribute(CUfunction_attribute which) const {
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, which, function_), "asking about a kernel");
  return value;
}

void Function::allow_shared_bytes(int bytes) const {
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (bytes <= attribute(kLimit)) return;
  check(driver().cuFuncSetAttribute(function_, kLimit, bytes), "raising a kernel's limit of shared memory");
}

void Function::allow_clusters(int blocks, int threads, int shared_bytes) const {
  constexpr int kPortableBlocks = 8;
  CUlaunchAttribute shape{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  shape.value.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(shared_bytes),
                              .attrs = &shape,
                              .numAttrs = 1};
  CUresult result = CUDA_SUCCESS;
  if (blocks > kPortableBlocks) {
    result = driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
  int clusters = 0;
  if (result == CUDA_SUCCESS) result = driver().cuOccupancyMaxActiveClusters(&clusters, function_, &config);
  if (result != CUDA_SUCCESS || clusters == 0) throw ClustersUnavailable(blocks);
}

}  // namespace heddle::runtime

#include "runtime/gpu/function.hpp"

#include <fmt/core.h>

namespace heddle::runtime {
namespace {

/// Whether the fault lies with the code, and not with the context or its memory.
bool is_refusal(CUresult result) {
  switch (result) {
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_NOT_SUPPORTED: return true;
    default: return false;
  }
}

[[noreturn]] void refuse_image(CUresult result, const Binary& binary, const std::string& symbol) {
  std::string doing = fmt::format("loading {}, compiled for sm_{}", symbol, binary.arch);
  if (!is_refusal(result)) throw_driver_error(result, doing.c_str());
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_INVALID_IMAGE) {
    const int version = started_driver_version();
    doing += fmt::format(
        " (the driver supports CUDA {}.{}, and may be older than the NVRTC that compiled it; HEDDLE_NVRTC "
        "chooses another)",
        version / 1000, version % 1000 / 10);
  }
  throw Unloadable(describe_driver_error(result, doing.c_str()));
}

}  // namespace

ClustersUnavailable::ClustersUnavailable(int blocks)
    : Unloadable(fmt::format("this GPU has no room for a cluster of {} blocks", blocks)) {}

Function::Function(const Binary& binary, const std::string& symbol, const std::shared_ptr<Device>& device) {
  const bool native = !binary.cubin.empty() && cubin_runs_on(binary.arch, device->arch());
  CUresult result = load(native ? binary.cubin : binary.ptx, symbol, device);
  if (native && is_refusal(result) && !binary.ptx.empty()) result = load(binary.ptx, symbol, device);
  if (result != CUDA_SUCCESS) refuse_image(result, binary, symbol);
}

CUresult Function::load(const std::string& image, const std::string& symbol,
                        const std::shared_ptr<Device>& device) {
  CUmodule module = nullptr;
  if (const CUresult result = driver().cuModuleLoadData(&module, image.c_str())) return result;
  module_.reset(module, [device](CUmodule loaded) {
    device->release([loaded](const Driver& cuda) { cuda.cuModuleUnload(loaded); });
  });
  // Modules load lazily, which a launch under stream capture cannot do. Asking for the function loads it.
  return driver().cuModuleGetFunction(&function_, module, symbol.c_str());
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
  constexpr auto kLarge = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
  const bool allowed =
      blocks <= kPortableBlocks || driver().cuFuncSetAttribute(function_, kLarge, 1) == CUDA_SUCCESS;
  if (!allowed || !fits_cluster(blocks, threads, shared_bytes, nullptr)) throw ClustersUnavailable(blocks);
}

bool Function::fits_cluster(int blocks, int threads, int shared_bytes, CUstream stream) const {
  CUlaunchAttribute shape{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  shape.value.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(shared_bytes),
                              .hStream = stream,
                              .attrs = &shape,
                              .numAttrs = 1};
  int clusters = 0;
  return driver().cuOccupancyMaxActiveClusters(&clusters, function_, &config) == CUDA_SUCCESS && clusters > 0;
}

}  // namespace heddle::runtime

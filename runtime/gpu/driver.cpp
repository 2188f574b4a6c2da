#include "runtime/gpu/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <atomic>

#include "heddle/error.hpp"

namespace heddle::runtime {
namespace {

std::atomic<const Driver*> replaced = nullptr;
std::atomic<bool> forked = false;
std::atomic<int> system_driver_version = 0;

int version_of(const Driver& table) {
  int version = 0;
  table.cuDriverGetVersion(&version);
  return version;
}

template <class... Parameters>
void resolve(PFN_cuGetProcAddress_v11030 find, const char* name, int version,
             CUresult (*&function)(Parameters...)) {
  void* address = nullptr;
  if (find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM) == CUDA_SUCCESS &&
      address != nullptr) {
    function = reinterpret_cast<CUresult (*)(Parameters...)>(address);
  } else {
    function = [](Parameters...) { return CUDA_ERROR_NOT_FOUND; };
  }
}

std::string name_of(CUresult result, const Driver& table) {
  const char* name = nullptr;
  if (table.cuGetErrorName(result, &name) == CUDA_SUCCESS && name != nullptr) return name;
  return fmt::format("CUDA error {}", static_cast<int>(result));
}

struct SystemDriver {
  SystemDriver() {
    try {
      table = load_driver("libcuda.so.1");
    } catch (const Error& error) {
      failure = error.what();
      return;
    }
    int devices = 0;
    CUresult result = table.cuInit(0);
    if (result == CUDA_SUCCESS) result = table.cuDeviceGetCount(&devices);
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && devices == 0)) {
      failure = "no GPU: the CUDA driver finds no device";
    } else if (result != CUDA_SUCCESS) {
      failure = "no GPU: the CUDA driver does not start: " + name_of(result, table);
    } else {
      system_driver_version = version_of(table);
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
    }
  }

  Driver table;
  std::string failure;
};

}  // namespace

Driver bind_driver(PFN_cuGetProcAddress_v11030 find) {
  Driver table;
#define HEDDLE_RESOLVE(name, version) resolve(find, #name, version, table.name);
  HEDDLE_DRIVER_FUNCTIONS(HEDDLE_RESOLVE)
#undef HEDDLE_RESOLVE
  return table;
}

Driver load_driver(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(ErrorKind::no_gpu, fmt::format("no GPU: the CUDA driver cannot be loaded ({})", dlerror()));
  }
  if (const auto find = reinterpret_cast<PFN_cuGetProcAddress_v11030>(dlsym(library, "cuGetProcAddress"))) {
    const Driver table = bind_driver(find);
    if (int version = 0; table.cuDriverGetVersion(&version) != CUDA_SUCCESS || version >= 12000) return table;
  }
  throw Error(ErrorKind::no_gpu, "no GPU: the CUDA driver is too old; Heddle needs one for CUDA 12 or later");
}

const Driver& driver() {
  if (const Driver* replacement = replaced) return *replacement;
  // Never destroyed, since a plan in a static variable may outlive it.
  static const auto* const system = new SystemDriver;
  if (!system->failure.empty()) throw Error(ErrorKind::no_gpu, system->failure);
  if (forked) {
    throw Error(ErrorKind::no_gpu,
                "no GPU: this process was forked from one that had used CUDA; fork before making a plan");
  }
  return system->table;
}

bool has_gpu() {
  try {
    driver();
    return true;
  } catch (const Error&) {
    return false;
  }
}

int started_driver_version() {
  const Driver* replacement = replaced;
  return replacement != nullptr ? version_of(*replacement) : system_driver_version.load();
}

void replace_driver(const Driver* replacement) { replaced = replacement; }

std::string describe_driver_error(CUresult result, const char* doing) {
  return fmt::format("{} while {}", name_of(result, driver()), doing);
}

void throw_driver_error(CUresult result, const char* doing) {
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::driver,
              describe_driver_error(result, doing));
}

}  // namespace heddle::runtime

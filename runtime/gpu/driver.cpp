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
void resolve(void* library, const char* symbol, CUresult (*&function)(Parameters...)) {
  function = reinterpret_cast<CUresult (*)(Parameters...)>(dlsym(library, symbol));
  if (function == nullptr) function = [](Parameters...) { return CUDA_ERROR_NOT_FOUND; };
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

Driver load_driver(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(ErrorKind::no_gpu, fmt::format("no GPU: the CUDA driver cannot be loaded ({})", dlerror()));
  }
  Driver table;
#define HEDDLE_QUOTE(expanded) #expanded
#define HEDDLE_RESOLVE(name) resolve(library, HEDDLE_QUOTE(name), table.name);
  HEDDLE_DRIVER_FUNCTIONS(HEDDLE_RESOLVE)
  return table;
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

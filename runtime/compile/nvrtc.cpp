#include "runtime/compile/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <map>
#include <mutex>

#include "cache/finally.hpp"
#include "heddle/error.hpp"

// clang-format off
#define HEDDLE_NVRTC_FUNCTIONS(X)                                                                   \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)     \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcAddNameExpression)     \
  X(nvrtcGetLoweredName) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetPTXSize)         \
  X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

namespace heddle::runtime {
namespace {

[[noreturn]] void unavailable(std::string_view cause) {
  throw Error(ErrorKind::no_compiler, fmt::format("no NVRTC: {}", cause));
}

struct Nvrtc {
#define HEDDLE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  HEDDLE_NVRTC_FUNCTIONS(HEDDLE_DECLARE)
  std::pair<int, int> version;
  std::vector<int> archs;

  explicit Nvrtc(const NvrtcFile& file) {
    if (file.path.empty()) unavailable(file.failure);
    void* library = dlopen(file.path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) unavailable(dlerror());
#define HEDDLE_RESOLVE(name)                                        \
  (name) = reinterpret_cast<decltype(name)>(dlsym(library, #name)); \
  if ((name) == nullptr) unavailable(file.path + " has no " #name);
    HEDDLE_NVRTC_FUNCTIONS(HEDDLE_RESOLVE)
#undef HEDDLE_RESOLVE

    int count = 0;
    check(nvrtcVersion(&version.first, &version.second));
    check(nvrtcGetNumSupportedArchs(&count));
    archs.resize(count);
    check(nvrtcGetSupportedArchs(archs.data()));
    // NVRTC asks the loader for this by name, and so finds the one beside it only if that is loaded already.
    const std::string folder = file.path.substr(0, file.path.rfind('/') + 1);
    dlopen(fmt::format("{}libnvrtc-builtins.so.{}.{}", folder, version.first, version.second).c_str(),
           RTLD_LAZY);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw Error(ErrorKind::compile_failed, nvrtcGetErrorString(result));
  }

  std::string fetch(nvrtcProgram program, decltype(nvrtcGetPTXSize) get_size,
                    decltype(nvrtcGetPTX) get) const {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    return bytes;
  }

  /// A GPU that is newer than this NVRTC gets PTX for the latest desktop architecture before it.
  [[nodiscard]] std::string arch_option(int arch) const {
    int best = 0;
    for (const int known : archs) {
      if (known == arch || (known < arch && !is_tegra(known))) best = std::max(best, known);
    }
    if (best == 0)
      unavailable(fmt::format("{}.{} cannot compile for sm_{}", version.first, version.second, arch));
    return fmt::format("--gpu-architecture={}_{}", best == arch ? "sm" : "compute", best);
  }

  [[nodiscard]] std::vector<std::string> options(const Source& source, int arch) const {
    std::vector<std::string> all{arch_option(arch), "--ptxas-options=-v", "--no-source-include"};
    all.insert(all.end(), source.options.begin(), source.options.end());
    if (version < std::pair(12, 4)) std::erase(all, "--minimal");
    if (version >= std::pair(12, 9)) all.emplace_back("--no-cache");  // Its own cache would call cuInit.
    return all;
  }
};

const Nvrtc& loaded_nvrtc(const NvrtcFile& file) {
  static std::mutex mutex;
  static auto& by_path = *new std::map<std::string, Nvrtc>;
  const std::lock_guard lock(mutex);
  return by_path.try_emplace(file.path, file).first->second;
}

std::string without_terminator(std::string text) {
  while (text.ends_with('\0')) text.pop_back();
  return text;
}

/// Raises `most` to the number that stands before `unit` in the line, if there is one.
void note_figure(std::string_view line, std::string_view unit, int& most) {
  const size_t end = line.find(unit);
  if (end == std::string_view::npos) return;
  int figure = 0;
  std::from_chars(line.data() + (line.substr(0, end).rfind(' ') + 1), line.data() + end, figure);
  most = std::max(most, figure);
}

void read_log(std::string_view log, Binary& binary) {
  while (!log.empty()) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    if (line.starts_with("ptxas info") || line.find(" bytes stack frame, ") != std::string_view::npos) {
      note_figure(line, " registers", binary.resources.registers);
      note_figure(line, " bytes stack frame", binary.resources.local_bytes);
      note_figure(line, " bytes spill stores", binary.resources.spill_bytes);
      note_figure(line, " bytes smem", binary.resources.static_shared_bytes);
    } else if (!line.empty()) {
      binary.warnings.append(line).push_back('\n');
    }
  }
}

nvrtcResult run(const Nvrtc& nvrtc, nvrtcProgram program, const std::vector<std::string>& options) {
  std::vector<const char*> pointers(options.size());
  std::ranges::transform(options, pointers.begin(), [](const std::string& option) { return option.c_str(); });
  // The compiler must not read or write numbers with the application's decimal comma.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const Finally restore([previous = uselocale(plain)] { uselocale(previous); });
  return nvrtc.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
}

}  // namespace

Binary compile_with_nvrtc(const Source& source, int arch, const NvrtcFile& file) {
  const Nvrtc& nvrtc = loaded_nvrtc(file);
  nvrtcProgram program = nullptr;
  nvrtc.check(
      nvrtc.nvrtcCreateProgram(&program, source.code.c_str(), source.file_name.c_str(), 0, nullptr, nullptr));
  const Finally destroy([&] { nvrtc.nvrtcDestroyProgram(&program); });
  if (!source.entry.empty()) nvrtc.check(nvrtc.nvrtcAddNameExpression(program, source.entry.c_str()));

  const nvrtcResult result = run(nvrtc, program, nvrtc.options(source, arch));
  Binary binary{.arch = arch};
  read_log(without_terminator(nvrtc.fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)),
           binary);
  if (result != NVRTC_SUCCESS) {
    throw Error(ErrorKind::compile_failed,
                fmt::format("{} does not compile for sm_{} ({}):\n{}", source.file_name, arch,
                            nvrtc.nvrtcGetErrorString(result), binary.warnings));
  }
  binary.ptx = without_terminator(nvrtc.fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX));
  binary.cubin = nvrtc.fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
  if (const char* symbol = nullptr; !source.entry.empty()) {
    nvrtc.check(nvrtc.nvrtcGetLoweredName(program, source.entry.c_str(), &symbol));
    binary.symbol = symbol;
  }
  return binary;
}

}  // namespace heddle::runtime

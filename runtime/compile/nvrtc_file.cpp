#include "runtime/compile/nvrtc_file.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "cache/files.hpp"
#include "cache/sha256.hpp"
#include "generator/support/integer.hpp"
#include "runtime/gpu/driver.hpp"

namespace heddle::runtime {
namespace {

template <class Record>
bool read_at(int file, std::uint64_t offset, Record& record) {
  return pread(file, &record, sizeof record, static_cast<off_t>(offset)) == sizeof record;
}

std::string build_id_in(int file, const Elf64_Phdr& segment) {
  Elf64_Nhdr note{};
  for (std::uint64_t at = 0; at < segment.p_filesz && read_at(file, segment.p_offset + at, note);) {
    at += sizeof note + round_up(note.n_namesz, 4);
    if (cache::Digest id{}; note.n_type == NT_GNU_BUILD_ID && read_at(file, segment.p_offset + at, id)) {
      return cache::to_hex(cache::view_of(id).substr(0, note.n_descsz));
    }
    at += round_up(note.n_descsz, 4);
  }
  return "";
}

std::string build_id(int file) {
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || !std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG)) return "";
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!read_at(file, header.e_phoff + i * sizeof segment, segment) || segment.p_type != PT_NOTE) continue;
    if (std::string id = build_id_in(file, segment); !id.empty()) return id;
  }
  return "";
}

std::vector<std::string>& added_folders() {
  static std::vector<std::string> folders;
  return folders;
}

std::vector<std::string> usual_folders() {
  std::vector<std::string> folders;
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  for (std::string_view rest = search_path != nullptr ? search_path : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    folders.emplace_back(folder);
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  folders.insert(folders.end(), added_folders().begin(), added_folders().end());
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* root = std::getenv(variable)) {
      folders.insert(folders.end(), {root + std::string("/lib64"), root + std::string("/lib")});
    }
  }
  folders.insert(folders.end(), {HEDDLE_NVRTC_LIBRARY_DIR, "/usr/local/cuda/lib64", "/opt/cuda/lib64"});
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  return folders;
}

/// The loader's own search, which has the cost of loading.
std::string ask_loader(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map* map = nullptr;
  return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

NvrtcFile first_nvrtc(int latest_major) {
  constexpr int kBuiltMajor = CUDA_VERSION / 1000;
  constexpr int kOldestMajor = 12;
  std::vector<std::string> names;
  for (const int major : {kBuiltMajor, kBuiltMajor + 1, kBuiltMajor - 1}) {
    if (major >= kOldestMajor && major <= latest_major) names.push_back(fmt::format("libnvrtc.so.{}", major));
  }
  for (const std::string& folder : usual_folders()) {
    for (const std::string& name : names) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (const std::string identity = identify_library(path); !identity.empty()) return {path, identity};
    }
  }
  for (const std::string& name : names) {
    if (const std::string path = ask_loader(name); !path.empty()) return {path, identify_library(path)};
  }
  return {};
}

}  // namespace

std::string identify_library(const std::string& path) {
  const cache::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  const std::string id = build_id(file.get());
  return fmt::format("{} {}", status.st_size, id.empty() ? std::to_string(status.st_mtime) : id);
}

void add_nvrtc_folder(const std::string& folder) { added_folders().push_back(folder); }

NvrtcFile find_nvrtc(int driver_version) {
  if (const char* named = std::getenv("HEDDLE_NVRTC"); named != nullptr && *named != '\0') {
    if (const std::string identity = identify_library(named); !identity.empty()) return {named, identity};
    return {.failure = fmt::format("HEDDLE_NVRTC names {}, which is no file that can be read", named)};
  }
  // A driver loads the cubins of every toolkit up to the last of its own major version.
  const int driver_major = driver_version / 1000;
  NvrtcFile file = first_nvrtc(driver_version == 0 ? INT_MAX : driver_major);
  if (!file.path.empty()) return file;

  if (driver_version != 0) file = first_nvrtc(INT_MAX);
  const std::string cause =
      file.path.empty() ? "libnvrtc.so is not found"
                        : fmt::format("the driver supports CUDA {}.{}, and cannot load what {} compiles",
                                      driver_major, driver_version % 1000 / 10, file.path);
  file.failure = fmt::format(
      "{}; install version {} of the CUDA Toolkit or of conda-forge's cuda-nvrtc, or name the file in "
      "HEDDLE_NVRTC",
      cause, driver_version == 0 ? CUDA_VERSION / 1000 : driver_major);
  return file;
}

const NvrtcFile& nvrtc_file() {
  static std::mutex mutex;
  static auto& by_driver = *new std::map<int, NvrtcFile>;  // A plan in a static variable may outlive it.
  const int version = started_driver_version();
  const std::lock_guard lock(mutex);
  if (!by_driver.contains(version)) by_driver[version] = find_nvrtc(version);
  return by_driver[version];
}

}  // namespace heddle::runtime

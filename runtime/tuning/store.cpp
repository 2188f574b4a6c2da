#include "runtime/tuning/store.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "cache/disk_store.hpp"
#include "cache/files.hpp"
#include "generator/support/check.hpp"

namespace heddle::tuning {
namespace {

constexpr std::chrono::seconds kLockPatience{10};

std::string locate_file(const ContextOptions& options) {
  if (!options.tuning_file.empty()) return options.tuning_file;
  if (const char* named = std::getenv("HEDDLE_TUNING_FILE"); named != nullptr && *named != 0) return named;
  const std::string folder = options.memory_only ? "" : cache::locate(options.cache_dir).folder;
  return folder.empty() ? "" : folder + "/tuning.json";
}

}  // namespace

std::optional<TuningFile> read_tuning_file(const std::string& path) {
  const std::optional<std::string> text = cache::read_file_if_present(path);
  if (!text) return std::nullopt;
  try {
    return text->empty() ? TuningFile() : TuningFile::parse(*text);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("cannot use {}: {}", path, error.what()));
  }
}

Store::Store(const ContextOptions& options, std::function<void(std::string_view)> log)
    : path_(locate_file(options)), memory_only_(options.memory_only), log_(std::move(log)) {}

TuningFile& Store::contents() {
  if (contents_) return *contents_;
  contents_.emplace();
  try {
    if (!path_.empty()) contents_ = read_tuning_file(path_).value_or(TuningFile());
  } catch (const Error& error) {
    log_(fmt::format("tuning: {}", error.what()));
  }
  for (const std::string& notice : contents_->notices()) {
    log_(fmt::format("tuning: ignoring an entry of {}, whose spec is refused: {}", path_, notice));
  }
  return *contents_;
}

GenerateOptions Store::options_for(const spec::Spec& spec, Variant variant, int arch,
                                   const std::string& device) {
  const std::lock_guard lock(mutex_);
  const Entry* entry = contents().find(spec.canonical, variant, arch, device);
  return {variant, entry != nullptr ? entry->answers : std::vector<Answer>()};
}

bool Store::has(const spec::Spec& spec, int arch, const std::string& device) {
  const std::lock_guard lock(mutex_);
  return contents().find(spec.canonical, Variant::fast, arch, device) != nullptr ||
         contents().find(spec.canonical, Variant::generic, arch, device) != nullptr;
}

void Store::remember(const TuningFile& entries) {
  const std::lock_guard lock(mutex_);
  contents().merge(entries);
  if (memory_only_) return;
  if (path_.empty()) {
    refuse("there is no home folder for the tuning file; set HEDDLE_TUNING_FILE");
  }
  if (const std::string folder = std::filesystem::path(path_).parent_path(); !folder.empty())
    cache::make_folder(folder);
  std::optional<cache::FileLock> other_processes;
  try {
    other_processes.emplace(path_ + ".lock", kLockPatience);
  } catch (const cache::FileError&) {
    // Where locks do not work, the worst outcome is that another process's newest entry is lost.
  }
  TuningFile file = read_tuning_file(path_).value_or(TuningFile());
  file.merge(entries);
  cache::replace_file(path_, file.to_text());
}

}  // namespace heddle::tuning

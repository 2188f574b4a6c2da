// A context's tuning file: read on first need, and shared safely between threads and processes.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "generator/generate.hpp"
#include "heddle/context.hpp"
#include "runtime/tuning/tuning_file.hpp"

namespace heddle::tuning {

/// Throws `invalid_argument`, naming the file, if it is there and cannot be read or understood.
std::optional<TuningFile> read_tuning_file(const std::string& path);

class Store {
 public:
  /// A file that cannot be used counts as empty, and `log` hears why.
  Store(const ContextOptions& options, std::function<void(std::string_view)> log);

  /// Empty if there is none.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The options with which to generate this variant. An empty `device` stands for any of that architecture.
  GenerateOptions options_for(const spec::Spec& spec, Variant variant, int arch,
                              const std::string& device = "");
  bool has(const spec::Spec& spec, int arch, const std::string& device);

  /// Adds the entries here, and then to the file as it now is. If the file cannot be written, or would lose
  /// what this release cannot read, it is left alone and this throws `invalid_argument`.
  void remember(const TuningFile& entries);

 private:
  /// With the mutex held.
  TuningFile& contents();

  std::string path_;
  bool memory_only_;
  std::function<void(std::string_view)> log_;
  std::mutex mutex_;
  std::optional<TuningFile> contents_;
};

}  // namespace heddle::tuning

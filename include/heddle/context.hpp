// A context makes plans and kernels, and remembers them in memory and on disk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/export.h"
#include "heddle/kernel.hpp"
#include "heddle/plan.hpp"
#include "heddle/spec.hpp"

namespace heddle {

namespace runtime {
class ContextState;
}

struct ContextOptions {
  /// By default `$HEDDLE_CACHE_DIR`, else `heddle` under the XDG cache folder.
  std::string cache_dir = {};
  /// Caches that are read, after that one, and never written.
  std::vector<std::string> shared_cache_dirs = {};
  /// Leaves `cache_dir` alone, and writes no file.
  bool memory_only = false;
  std::uint64_t disk_limit_bytes = std::uint64_t{1} << 30;
  /// For compiled code, and again for the plans that are remembered, their tables on the GPU included.
  std::uint64_t memory_limit_bytes = std::uint64_t{256} << 20;
  /// If false, what no bundle or cache holds is a `no_compiler` error that says what to precompile.
  bool compile = true;
  /// Hears of trouble that Heddle works around, such as a full disk. Any thread may call it, one at a time.
  std::function<void(std::string_view)> log = {};
  /// Where tuned schedules are kept. By default `$HEDDLE_TUNING_FILE`, else `tuning.json` in `cache_dir`.
  std::string tuning_file = {};
};

struct PlanOptions {
  /// Sizes that become constants. The spec's other names are given at each launch.
  Sizes sizes = {};
  /// Unaligned pointers and inconvenient launch sizes need the plan's generic variant. It is compiled by the
  /// first such launch, or at once if this is set, after which no launch compiles.
  bool prepare_generic = false;
  /// The ordinal of the GPU whose primary context is used. By default, the calling thread's current CUDA
  /// context, or GPU 0 if it has none. A green context counts as its GPU's primary one.
  int device = -1;
  /// If above 0, and the tuning file has no entry for this spec and GPU, about this long is spent on timing
  /// schedules, on data of Heddle's own. The winner is used and remembered.
  double tuning_seconds = 0;
  /// For that timing: typical values of the sizes that are left to the launch.
  Sizes tuning_sizes = {};
};

struct Statistics {
  std::int64_t programs_generated = 0;
  std::int64_t kernels_compiled = 0;
};

/// Copies share their state, and any number of threads may use it at once. Making one touches no GPU.
class HEDDLE_API Context {
 public:
  explicit Context(const ContextOptions& options = {});

  /// Takes the plan from memory, a bundle or the disk, or else compiles it.
  [[nodiscard]] Plan plan(const Spec& spec, const PlanOptions& options = {}) const;
  /// The same for a kernel of your own, in the calling thread's current CUDA context.
  [[nodiscard]] Kernel kernel(const KernelSource& source) const;

  /// Adds what `heddle precompile` wrote. Throws `invalid_argument` if it is damaged.
  void load_bundle(const std::string& path);
  void load_bundle(std::span<const std::byte> bytes);

  /// The work that no cache could save this context.
  [[nodiscard]] Statistics statistics() const;

 private:
  friend struct runtime::Access;

  std::shared_ptr<runtime::ContextState> state_;
};

}  // namespace heddle

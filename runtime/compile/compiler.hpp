// Generating and compiling through the cache. It needs no GPU, and any number of threads may use one.
#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "cache/sha256.hpp"
#include "generator/generate.hpp"
#include "generator/ir/print.hpp"
#include "heddle/context.hpp"
#include "runtime/compile/encoding.hpp"

namespace heddle::cache {
class Cache;
}

namespace heddle::tuning {
class Store;
}

namespace heddle::runtime {

/// Whether NVRTC's library can be found. It is not loaded.
bool has_nvrtc();
/// Throws `no_compiler` unless there is an NVRTC whose code the driver can load.
void require_nvrtc_for_driver();

/// The cache's keys. `compiler` is NVRTC's identity, and `generator` a hash of the generator's sources.
cache::Digest binary_key(const Source& source, int arch, std::string_view compiler,
                         int version = kEncodingVersion);
cache::Digest program_key(const spec::Spec& spec, const Target& target, const GenerateOptions& options,
                          std::string_view compiler, std::string_view generator,
                          int version = kEncodingVersion);

/// `compile` and `build` throw `no_compiler`, or `compile_failed` with NVRTC's log.
class Compiler {
 public:
  /// `threads` compile the kernels of one program; 0 is one for each core.
  explicit Compiler(const ContextOptions& options = {}, unsigned threads = 0);
  ~Compiler();

  std::shared_ptr<const Binary> compile(const Source& source, int arch);
  /// Prints the kernels and compiles them in parallel.
  CompiledProgram compile(const Program& program, const spec::Spec& spec, int arch,
                          ir::Notation notation = ir::Notation::ptx);
  /// Generates and `settle`s too. If the cache has the recipe, nothing is generated and NVRTC is not loaded.
  /// Answers of which some no longer apply are all ignored, with a notice. Only the portable target's kernels
  /// keep PTX beside a cubin.
  CompiledProgram build(const spec::Spec& spec, const Target& target, const GenerateOptions& options = {});

  /// For those who generate by themselves: the tuning file's answers, unless `build` would ignore them.
  [[nodiscard]] GenerateOptions tuned_options(const spec::Spec& spec, Variant variant,
                                              const Target& target) const;

  [[nodiscard]] unsigned threads() const { return threads_; }
  [[nodiscard]] tuning::Store& tunings() const { return *tunings_; }
  [[nodiscard]] Statistics statistics() const { return {programs_generated_, kernels_compiled_}; }
  /// Passes a notice to the user's callback.
  void log(std::string_view message) const;

 private:
  /// `label` says what is wanted, in the cache's listing and in errors.
  std::shared_ptr<const std::string> obtain(const cache::Digest& key, const std::string& label,
                                            const std::function<std::string()>& make);

  std::unique_ptr<cache::Cache> cache_;
  std::unique_ptr<tuning::Store> tunings_;
  bool may_compile_;
  unsigned threads_;
  std::atomic<int64_t> programs_generated_ = 0;
  std::atomic<int64_t> kernels_compiled_ = 0;
};

}  // namespace heddle::runtime

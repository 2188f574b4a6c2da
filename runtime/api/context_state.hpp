// What stands behind a Context. A request is served from memory, else from a bundle, else by the compiler.
#pragma once

#include <memory>
#include <vector>

#include "cache/lru.hpp"
#include "runtime/api/kernel_state.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/bundle/catalog.hpp"

namespace heddle::runtime {

class ContextState {
 public:
  explicit ContextState(const ContextOptions& options);

  std::shared_ptr<PlanState> plan(const Spec& spec, const PlanOptions& options);
  std::shared_ptr<const KernelState> kernel(const KernelSource& source);
  void add(Bundle bundle);

  [[nodiscard]] Compiler& compiler() const { return *compiler_; }

 private:
  std::vector<ProgramSource> sources_for(const spec::Spec& spec, const std::string& path,
                                         const Device& device);
  std::vector<std::function<CompiledKernel()>> sources_for(const KernelSource& source, const Target& target);
  /// It may outlive the context.
  [[nodiscard]] Log log() const;

  std::shared_ptr<Compiler> compiler_;  ///< Plans share it, to make their generic variant later.
  Catalog catalog_;
  cache::Lru<PlanState> plans_;
  cache::Lru<const KernelState> kernels_;
};

}  // namespace heddle::runtime

// What stands behind a Plan: the two variants of a pipeline on one device, and the choice between them.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/api/access.hpp"
#include "runtime/api/sources.hpp"
#include "runtime/gpu/pool.hpp"
#include "runtime/launch/loaded_program.hpp"

namespace heddle::runtime {

/// Gives either variant of one build of a pipeline.
using ProgramSource = std::function<CompiledProgram(Variant)>;

class PlanState {
 public:
  /// Uses the first of `sources` that the device can run.
  PlanState(spec::Spec spec, std::vector<ProgramSource> sources, std::shared_ptr<Device> device,
            Log log = {});

  [[nodiscard]] const spec::Pipeline& pipeline() const { return std::get<spec::Pipeline>(spec_.body); }
  [[nodiscard]] const LoadedProgram& fast() const { return fast_->program; }
  void prepare_generic();

  /// What follows from a launch's sizes alone. The last few are remembered, which keeps a launch cheap.
  struct Geometry {
    NamedSizes given;
    SizeValues sizes;
    Footprint footprint;
    int64_t workspace_bytes = 0;
    std::optional<std::vector<Step>> fast_steps;     ///< Nothing if the sizes do not suit that variant.
    std::optional<std::vector<Step>> generic_steps;  ///< Filled on first need, under `generic_mutex_`.
  };
  std::shared_ptr<Geometry> geometry(const NamedSizes& given);

  void launch(const Arguments& arguments, CUstream stream);

 private:
  struct Loaded {
    Loaded(CompiledProgram compiled, const std::shared_ptr<Device>& device);

    LoadedProgram program;
    std::shared_ptr<Pool> pool;  ///< Null if the program never needs a workspace.
  };

  std::unique_ptr<const Loaded> load(Variant variant);
  /// With `generic_mutex_` held.
  const Loaded& generic();
  void launch_generic(Geometry& geometry, Bindings& bindings, CUstream stream);
  [[nodiscard]] std::shared_ptr<Geometry> measure(const NamedSizes& given) const;
  void run(const Loaded& loaded, const std::vector<Step>& steps, int64_t workspace_bytes, Bindings& bindings,
           CUstream stream) const;

  spec::Spec spec_;
  std::vector<ProgramSource> sources_;
  Log log_;
  std::shared_ptr<Device> device_;
  std::unique_ptr<const Loaded> fast_;
  std::mutex generic_mutex_;
  std::unique_ptr<const Loaded> generic_;
  std::mutex geometries_mutex_;
  std::vector<std::shared_ptr<Geometry>> geometries_;  ///< Newest first.
};

}  // namespace heddle::runtime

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

/// Gives a launch this many bytes of workspace, or null to leave that to the pool. The memory may be used
/// again by whatever follows the launch on its stream.
using WorkspaceSource = std::function<void*(size_t)>;

class PlanState {
  struct Loaded {
    Loaded(CompiledProgram compiled, const std::shared_ptr<Device>& device);

    std::optional<Pool> pool;  ///< Empty if the program never needs a workspace.
    LoadedProgram program;
  };

 public:
  /// Uses the first of `sources` that the device can run.
  PlanState(spec::Spec spec, std::vector<ProgramSource> sources, std::shared_ptr<Device> device,
            Log log = {});
  ~PlanState();

  [[nodiscard]] const spec::Pipeline& pipeline() const { return std::get<spec::Pipeline>(spec_.body); }
  [[nodiscard]] const LoadedProgram& fast() const { return fast_->program; }
  /// Loads whatever a launch in the current CUDA context could need.
  void prepare_generic();

  /// One variant, evaluated for a launch's sizes.
  struct Work {
    std::shared_ptr<const Loaded> loaded;
    std::vector<SizedLaunch> launches;
    int64_t workspace_bytes = 0;
  };
  /// What follows from a launch's sizes alone. The last few are remembered, which keeps a launch cheap.
  struct Geometry {
    NamedSizes given;
    SizeValues sizes;
    Footprint footprint;
    int64_t workspace_bytes = 0;  ///< What callers are told, which is the fast variant's.
    std::optional<Work> fast;     ///< Nothing if the sizes do not suit that variant.
    std::optional<Work> generic;  ///< Filled on first need, under `loading_mutex_`.
  };
  std::shared_ptr<Geometry> geometry(const NamedSizes& given);

  /// Of the variant that these arguments get, which is loaded for it. If only one variant is tuned, or has
  /// clusters, that may be more than callers are told.
  int64_t workspace_bytes(const Arguments& arguments);
  /// `source` serves a launch that needs more workspace than the arguments have.
  void launch(const Arguments& arguments, CUstream stream, const WorkspaceSource& source = {});

 private:
  std::unique_ptr<const Loaded> load(Variant variant);
  /// With `loading_mutex_` held.
  const std::shared_ptr<const Loaded>& generic();
  /// The plan for streams that have no room for this one's clusters.
  PlanState& without_clusters();
  [[nodiscard]] std::shared_ptr<Geometry> measure(const NamedSizes& given) const;
  static Work work_of(const std::shared_ptr<const Loaded>& loaded, const SizeValues& sizes);
  const Work& work_for(Geometry& geometry, const Bindings& bindings);
  /// `bound_bytes` of the bound workspace have been checked.
  void enqueue(Geometry& geometry, Bindings& bindings, int64_t bound_bytes, CUstream stream,
               const WorkspaceSource& source);

  spec::Spec spec_;
  std::vector<ProgramSource> sources_;
  Log log_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<const Loaded> fast_;
  std::mutex loading_mutex_;
  std::shared_ptr<const Loaded> generic_;
  std::unique_ptr<PlanState> without_clusters_;
  std::mutex geometries_mutex_;
  std::vector<std::shared_ptr<Geometry>> geometries_;  ///< Newest first.
};

}  // namespace heddle::runtime

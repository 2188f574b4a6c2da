#include <fmt/core.h>

#include <algorithm>

#include "cache/finally.hpp"
#include "generator/support/check.hpp"
#include "runtime/api/plan_state.hpp"
#include "runtime/gpu/capture.hpp"

namespace heddle {
namespace runtime {
namespace {

constexpr size_t kRememberedGeometries = 16;

/// Whether some valid launch could miss the recipe's requirements.
bool is_choosy(const Recipe& recipe, const spec::Pipeline& pipeline) {
  const auto may_misalign = [&](const spec::Array& array) {
    return array.plane_bytes() < recipe.pointer_alignment;
  };
  return !recipe.size_requirements.empty() || may_misalign(pipeline.input) ||
         std::ranges::any_of(pipeline.outputs, may_misalign) ||
         std::ranges::any_of(pipeline.operands, may_misalign);
}

ProgramSource refusing_clusters(const ProgramSource& source) {
  return [source](Variant variant) {
    CompiledProgram program = source(variant);
    for (const KernelLaunch& launch : program.recipe.launches) {
      if (launch.cluster_blocks > 1) throw ClustersUnavailable(launch.cluster_blocks);
    }
    return program;
  };
}

}  // namespace

PlanState::Loaded::Loaded(CompiledProgram compiled, const std::shared_ptr<Device>& device)
    : program(std::move(compiled), device) {
  if (program.recipe().workspace_bytes == 0) return;
  const Device::Scope scope(*device);
  const RelaxedCapture relaxed;
  pool.emplace(device);
}

PlanState::PlanState(spec::Spec spec, std::vector<ProgramSource> sources, std::shared_ptr<Device> device,
                     Log log)
    : spec_(std::move(spec)),
      sources_(std::move(sources)),
      log_(std::move(log)),
      device_(std::move(device)),
      fast_(load(Variant::fast)) {}

PlanState::~PlanState() { release_after_captures(); }

std::unique_ptr<const PlanState::Loaded> PlanState::load(Variant variant) {
  release_after_captures();
  return load_first(sources_, log_, [&](const ProgramSource& source) {
    return std::make_unique<const Loaded>(source(variant), device_);
  });
}

const std::shared_ptr<const PlanState::Loaded>& PlanState::generic() {
  if (!generic_) generic_ = load(Variant::generic);
  return generic_;
}

PlanState& PlanState::without_clusters() {
  const std::lock_guard lock(loading_mutex_);
  if (!without_clusters_) {
    std::vector<ProgramSource> sources(sources_.size());
    std::ranges::transform(sources_, sources.begin(), refusing_clusters);
    without_clusters_ = std::make_unique<PlanState>(spec_, std::move(sources), device_, log_);
  }
  return *without_clusters_;
}

void PlanState::prepare_generic() {
  std::unique_lock lock(loading_mutex_);
  const LoadedProgram& other = is_choosy(fast().recipe(), pipeline()) ? generic()->program : fast();
  lock.unlock();
  if (!fast().fits(nullptr) || !other.fits(nullptr)) without_clusters().prepare_generic();
}

std::shared_ptr<PlanState::Geometry> PlanState::measure(const NamedSizes& given) const {
  auto geometry = std::make_shared<Geometry>();
  geometry->given = given;
  for (const auto& [name, value] : given) {
    const auto fixed = spec_.fixed_sizes.find(name);
    if (fixed == spec_.fixed_sizes.end()) {
      geometry->sizes.emplace(name, value);
    } else if (fixed->second != value) {
      refuse(
          fmt::format("size '{}' was fixed at {} in the plan, and cannot be {}", name, fixed->second, value));
    }
  }
  geometry->footprint = check_sizes(pipeline(), geometry->sizes);
  if (geometry->footprint.writes_nothing()) return geometry;
  geometry->workspace_bytes = fast().recipe().workspace_bytes.evaluate(geometry->sizes);
  if (fast().recipe().accepts(geometry->sizes)) geometry->fast = work_of(fast_, geometry->sizes);
  return geometry;
}

std::shared_ptr<PlanState::Geometry> PlanState::geometry(const NamedSizes& given) {
  const std::lock_guard lock(geometries_mutex_);
  for (const auto& known : geometries_) {
    if (known->given == given) return known;
  }
  geometries_.insert(geometries_.begin(), measure(given));
  if (geometries_.size() > kRememberedGeometries) geometries_.pop_back();
  return geometries_.front();
}

PlanState::Work PlanState::work_of(const std::shared_ptr<const Loaded>& loaded, const SizeValues& sizes) {
  return {loaded, loaded->program.launches_for(sizes),
          loaded->program.recipe().workspace_bytes.evaluate(sizes)};
}

const PlanState::Work& PlanState::work_for(Geometry& geometry, const Bindings& bindings) {
  if (geometry.fast && accepts(fast().recipe(), bindings)) return *geometry.fast;
  const std::lock_guard lock(loading_mutex_);
  if (!geometry.generic) geometry.generic = work_of(generic(), geometry.sizes);
  return *geometry.generic;
}

int64_t PlanState::workspace_bytes(const Arguments& arguments) {
  const std::shared_ptr<Geometry> known = geometry(Access::sizes(arguments));
  if (known->footprint.writes_nothing()) return 0;
  return work_for(*known, Access::bindings(arguments, pipeline())).workspace_bytes;
}

void PlanState::launch(const Arguments& arguments, CUstream stream, const WorkspaceSource& source) {
  Bindings bindings = Access::bindings(arguments, pipeline());
  const std::shared_ptr<Geometry> known = geometry(Access::sizes(arguments));
  const int64_t needed = known->workspace_bytes;
  const size_t offered = Access::workspace_bytes(arguments);
  if (needed > 0 && bindings.workspace == nullptr && offered > 0) {
    refuse("the pointer to the workspace is null");
  }
  if (bindings.workspace != nullptr && offered < static_cast<size_t>(needed)) {
    refuse(fmt::format("the workspace has {} bytes, and this launch needs {}", offered, needed));
  }
  const int64_t bound_bytes = bindings.workspace != nullptr ? needed : 0;
  check_pointers(pipeline(), known->footprint, bindings, bound_bytes);
  if (!known->footprint.writes_nothing()) enqueue(*known, bindings, bound_bytes, stream, source);
}

void PlanState::enqueue(Geometry& geometry, Bindings& bindings, int64_t bound_bytes, CUstream stream,
                        const WorkspaceSource& source) {
  const Work& work = work_for(geometry, bindings);
  if (!work.loaded->program.fits(stream)) {
    PlanState& other = without_clusters();
    return other.enqueue(*other.geometry(geometry.given), bindings, bound_bytes, stream, source);
  }
  if (work.workspace_bytes > bound_bytes)
    bindings.workspace = source ? source(work.workspace_bytes) : nullptr;

  const Device::Scope scope(*device_, stream);
  share_with_capture(stream, work.loaded);
  const bool pooled = work.workspace_bytes > 0 && bindings.workspace == nullptr;
  if (pooled) bindings.workspace = work.loaded->pool->allocate(work.workspace_bytes, stream);
  const Finally give_back([&] {
    if (pooled) Pool::free(bindings.workspace, stream);
  });
  for (const SizedLaunch& sized : work.launches) work.loaded->program.launch(sized, bindings, stream);
}

}  // namespace runtime

void Plan::launch(const Arguments& arguments, Stream stream) const { state_->launch(arguments, stream); }

void Plan::launch(const void* input, void* output, Stream stream) const {
  launch(Arguments().input(input).output(output), stream);
}

std::vector<std::string> Plan::output_names() const {
  std::vector<std::string> names;
  for (const spec::Output& output : state_->pipeline().outputs) names.push_back(output.name);
  return names;
}

std::vector<std::int64_t> Plan::shape_of(std::string_view output, const Sizes& sizes) const {
  const size_t index = runtime::output_index(state_->pipeline(), output);
  return state_->geometry({sizes.begin(), sizes.end()})->footprint.outputs[index].shape;
}

DType Plan::dtype_of(std::string_view output) const {
  return state_->pipeline().outputs[runtime::output_index(state_->pipeline(), output)].dtype;
}

std::vector<std::int64_t> Plan::output_shape(const Sizes& sizes) const {
  runtime::require_one_output(state_->pipeline());
  return shape_of(state_->pipeline().outputs.front().name, sizes);
}

DType Plan::output_dtype() const {
  runtime::require_one_output(state_->pipeline());
  return state_->pipeline().outputs.front().dtype;
}

std::size_t Plan::workspace_bytes(const Sizes& sizes) const {
  return state_->geometry({sizes.begin(), sizes.end()})->workspace_bytes;
}

int Plan::kernel_count() const { return static_cast<int>(state_->fast().recipe().launches.size()); }

int Plan::kernel_count(const Sizes& sizes) const {
  const auto geometry = state_->geometry({sizes.begin(), sizes.end()});
  if (geometry->footprint.writes_nothing()) return 0;
  return state_->fast().recipe().kernel_count(geometry->sizes);
}

}  // namespace heddle

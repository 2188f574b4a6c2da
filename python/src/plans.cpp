#include "python/src/plans.hpp"

#include <tuple>

#include "generator/spec/graph.hpp"
#include "runtime/api/context_state.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tools/cli/explain/report.hpp"

namespace heddle::python {

Plans::Plans(Context context, const Spec& spec, const Sizes& sizes, bool simulated)
    : context_(std::move(context)),
      spec_(spec),
      parsed_(runtime::parse_pipeline(spec, sizes)),
      simulated_(simulated) {}

Plan Plans::on_device(int device, bool prepare_generic) {
  const std::lock_guard lock(mutex_);
  if (const auto found = plans_.find(device); found != plans_.end() && !prepare_generic) return found->second;
  if (prepare_generic) prepared_.insert(device);
  return plans_.insert_or_assign(device, make(device)).first->second;
}

Plan Plans::make(int device) const {
  return context_.plan(
      spec_, {.sizes = parsed_.fixed_sizes, .prepare_generic = prepared_.contains(device), .device = device});
}

void Plans::simulate(const Arguments& arguments) {
  const runtime::NamedSizes& given = runtime::Access::sizes(arguments);
  const SizeValues sizes(given.begin(), given.end());
  const runtime::Bindings bound = runtime::Access::bindings(arguments, pipeline());
  runtime::check_pointers(pipeline(), runtime::check_sizes(pipeline(), sizes), bound);
  const bool suits_fast = runtime::accepts(program(Variant::fast).recipe, bound, sizes);
  sim::run(pipeline(), program(suits_fast ? Variant::fast : Variant::generic), bound, sizes);
}

int Plans::kernel_count(const Sizes& sizes, int device) {
  if (!simulated_) return on_device(device).kernel_count(sizes);
  if (runtime::check_sizes(pipeline(), sizes).writes_nothing()) return 0;
  return program(Variant::fast).recipe.kernel_count(sizes);
}

int64_t Plans::workspace_bytes(const Sizes& sizes, int device) {
  if (!simulated_) return static_cast<int64_t>(on_device(device).workspace_bytes(sizes));
  runtime::check_sizes(pipeline(), sizes);
  return program(Variant::fast).recipe.workspace_bytes.evaluate(sizes);
}

std::string Plans::explanation(const Sizes& sizes, int device) {
  if (simulated_ || !runtime::has_gpu())
    return explain::to_text(
        explain::report_pipeline(parsed_, sizes, Target::for_arch(kDefaultArch), nullptr, {}));
  const auto gpu = device < 0 ? runtime::Device::current() : runtime::Device::primary(device);
  const runtime::Compiler& compiler = runtime::Access::state(context_).compiler();
  return explain::to_text(explain::report_pipeline(parsed_, sizes, gpu->target(), &compiler, {}));
}

void Plans::tune(const Sizes& sizes, double seconds, int device) {
  std::ignore = context_.plan(
      spec_,
      {.sizes = parsed_.fixed_sizes, .device = device, .tuning_seconds = seconds, .tuning_sizes = sizes});
  const std::lock_guard lock(mutex_);
  for (auto& [own, plan] : plans_) plan = make(own);
}

const Program& Plans::program(Variant variant) {
  const std::lock_guard lock(mutex_);
  if (!programs_.contains(variant)) {
    programs_.emplace(variant, generate(parsed_, Target::for_arch(kDefaultArch), {.variant = variant}));
  }
  return programs_.at(variant);
}

bool is_required(const spec::Pipeline& pipeline, spec::ValueId operand) {
  return spec::overwriter_of(pipeline, operand) != nullptr || spec::needed_values(pipeline)[operand];
}

void point_at(Arguments& arguments, const spec::Array& array, bool is_output,
              runtime::Bindings::Planes first_elements, const SizeValues& sizes) {
  const CUdeviceptr offset = array.offset.evaluate(sizes);
  runtime::Bindings::Planes pointers{};
  for (int plane = 0; plane < array.planes(); ++plane) {
    pointers[plane] =
        runtime::pointer_to(runtime::address_of(first_elements[plane]) - offset * array.plane_bytes());
  }
  if (is_output) {
    arguments.output(array.name, pointers[0], pointers[1]);
  } else if (array.name == "input") {
    arguments.input(pointers[0], pointers[1]);
  } else {
    arguments.operand(array.name, pointers[0], pointers[1]);
  }
}

}  // namespace heddle::python

#include <fmt/format.h>

#include <future>

#include "generator/kernel/chain.hpp"
#include "generator/plan/plan.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/simulator/simulator.hpp"
#include "runtime/tuning/store.hpp"
#include "tools/cli/explain/digit_formula.hpp"
#include "tools/cli/explain/report.hpp"

namespace heddle::explain {
namespace {

constexpr int kSampledBlocks = 32;
/// The planner's stand-in for the distance to another array.
constexpr int64_t kAnotherArray = int64_t{1} << 40;

std::string axes_of(const Dimension& dimension, const Shape& shape) {
  std::vector<std::string> names;
  for (const Dimension::Part& part : dimension.parts)
    names.push_back(fmt::format("{}{}", part.extent == shape[part.axis] ? "" : "part of ", part.axis));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<DimensionReport> dimensions_of(const PlannedKernel& kernel, const SizeValues& sizes) {
  const Tiling& tiling = kernel.tiles().tiling;
  int64_t weight = kernel.tiles().team.blocks;
  const int64_t blocks = tiling.tile_count().evaluate(sizes) * weight;
  std::vector<DimensionReport> reports;
  for (const int d : memory_order(tiling.dimensions, tiling.grid_order)) {
    const Dimension& dimension = tiling.dimensions[d];
    DimensionReport report{axes_of(dimension, kernel.plan.shape_at(kernel.plan.load_end)),
                           dimension.extent.evaluate(sizes), tiling.tile[d]};
    if (!dimension.whole)
      report.tiles = ceil_div(report.extent + (tiling.margin.empty() ? 0 : tiling.margin[d]), report.tile);
    for (const Side side : {kLoad, kStore}) {
      if (dimension.stride_bytes[side] != kAnotherArray)
        report.step_bytes[side] = dimension.stride_bytes[side].evaluate(sizes);
    }
    report.tile_formula = report.tiles == 1 ? "0" : digit_formula("blockIdx.x", weight, report.tiles, blocks);
    weight *= report.tiles;
    reports.push_back(std::move(report));
  }
  return reports;
}

std::vector<TransformReport> transforms_of(const PlannedKernel& kernel) {
  const auto* schedule = std::get_if<TransformSchedule>(&kernel.schedule);
  std::vector<TransformReport> reports;
  for (size_t step = 0; step < kernel.plan.steps.size(); ++step) {
    const auto* transform = kernel.plan.steps[step].as<Step::Transform>();
    if (!transform || !schedule) continue;
    const auto run =
        std::ranges::find_if(schedule->runs, [&](const Run& other) { return step < other.end_step; });
    std::map<int, int64_t> by_pass;
    for (const Factor& factor : run->factors) {
      if (factor.pass != Factor::kNoPass && factor.step == step) by_pass[factor.pass] = factor.radix;
    }
    reports.push_back({transform->axis, transform->length, transform->inverse});
    for (const auto& pass : by_pass) reports.back().radices.push_back(pass.second);
  }
  return reports;
}

KernelReport report_kernel(const PlannedKernel& kernel, TablePool& tables, const SizeValues& sizes) {
  const KernelPlan& plan = kernel.plan;
  const BuiltKernel built = build_kernel(kernel, tables);
  KernelReport report{.summary = fmt::format("{}", fmt::join(built.function.description, " ")),
                      .cut = kernel.cut,
                      .tiled_shape = reference::evaluate(plan.shape_at(plan.load_end), sizes),
                      .dimensions = dimensions_of(kernel, sizes),
                      .transforms = transforms_of(kernel),
                      .team = kernel.tiles().team,
                      .shared_bytes = built.function.shared_bytes};
  for (const Side side : {kLoad, kStore})
    report.arrays[side] = {plan.array(side).name, reference::evaluate(plan.array(side).shape, sizes)};
  report.stages = map_stages(built.stages,
                             {report.team, sizes, report.arrays,
                              [&](Side side, const Coordinates& at) { return trace(plan, side, at).site; }});
  return report;
}

int register_limit(const ir::Function& kernel, const Target& target) {
  constexpr int kMostRegisters = 255;
  constexpr int kAllocationUnit = 8;
  const int64_t threads = round_up(kernel.threads, 32) * std::max(kernel.min_resident_blocks, 1);
  return std::min<int>(target.processor_registers / threads / kAllocationUnit * kAllocationUnit,
                       kMostRegisters);
}

/// An op that needs no step of its own counts to the kernel at hand.
void assign_ops(const PipelinePlan& plan, Report& report) {
  int unassigned = 0;
  for (size_t k = 0; k < plan.kernels.size(); ++k) {
    int first = unassigned;
    for (const Step& step : plan.kernels[k].plan.steps) {
      first = std::min(first, step.op);
      unassigned = std::max(unassigned, step.op + 1);
    }
    if (k + 1 == plan.kernels.size()) unassigned = static_cast<int>(report.ops.size());
    for (int op = first; op < unassigned; ++op) report.kernels[k].ops.push_back(op);
  }
}

}  // namespace

Report report_pipeline(const spec::Spec& spec, const SizeValues& sizes, const Target& target,
                       tuning::Store* tunings, const CompileForReport& compile) {
  const auto& pipeline = std::get<spec::Pipeline>(spec.body);
  Report report{.name = spec.name, .kind = "pipeline", .arch = target.arch, .sizes = sizes};
  report.input = {"input", reference::evaluate(pipeline.input.shape, sizes), pipeline.input.dtype};
  for (const spec::Op& op : pipeline.ops)
    report.ops.push_back({op.name, reference::evaluate(op.shape, sizes), op.dtype});
  if (element_count(pipeline.output.shape).evaluate(sizes) == 0) {
    report.notes.emplace_back("The output is empty, so nothing is launched.");
    return report;
  }

  const auto options_for = [&](Variant variant) {
    return tunings ? tunings->options_for(spec, variant, target.arch) : GenerateOptions{variant};
  };
  GenerateOptions options = options_for(Variant::fast);
  Program program = generate(spec, target, options);
  if (!runtime::accepts(program.recipe, sizes)) {
    report.notes.emplace_back("These sizes need the generic variant, which suits any launch.");
    options = options_for(Variant::generic);
    program = generate(spec, target, options);
  }
  if (!options.answers.empty()) report.notes.emplace_back("The schedules come from the tuning file.");
  if (!program.recipe.launches.empty() && program.recipe.launches.back().entry == spec.name + "_relay") {
    report.notes.push_back(
        "The kernels are shown apart. In a large batch they run as one, with what lies between them kept in "
        "L2: a " +
        program.choices.back().chosen + ".");
    options.answers.resize(program.choices.size());
    options.answers.back() = kApart;
    program = generate(spec, target, options);
  }
  const Recipe& recipe = program.recipe;
  if (!recipe.setup.empty())
    report.notes.emplace_back("Kernels that are not shown fill a table once, when the plan is made.");
  report.workspace_bytes = recipe.workspace_bytes.evaluate(sizes);
  for (const Table& table : recipe.tables) report.table_bytes += table.bytes;

  auto compiling = std::async(std::launch::async, [&] { return compile ? compile(program) : std::nullopt; });
  const std::vector<sim::Counters> counters = sim::sample(program, sizes, kSampledBlocks);
  PipelinePlan plan = plan_pipeline(pipeline, target, options);
  for (size_t k = 0; k < plan.kernels.size(); ++k) {
    report.kernels.push_back(report_kernel(plan.kernels[k], plan.tables, sizes));
    report.kernels[k].name = recipe.launches[k].entry;
    report.kernels[k].counters = counters[k];
    report.kernels[k].register_limit = register_limit(program.kernels[recipe.launches[k].kernel], target);
  }
  assign_ops(plan, report);
  const std::optional<runtime::CompiledProgram> compiled = compiling.get();
  for (size_t k = 0; compiled && k < plan.kernels.size(); ++k)
    report.kernels[k].resources = compiled->kernels[recipe.launches[k].kernel]->resources;
  return report;
}

}  // namespace heddle::explain

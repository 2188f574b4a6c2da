#include <fmt/format.h>

#include <future>

#include "generator/emit/chain.hpp"
#include "generator/plan.hpp"
#include "runtime/simulator/simulator.hpp"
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

std::vector<DimensionReport> dimensions_of(const PlannedKernel& kernel, const SizeValues& sizes,
                                           const std::string& counter) {
  const Tiling& tiling = kernel.tiles().tiling;
  int64_t weight = kernel.tiles().team.blocks;
  const int64_t blocks = tiling.tile_count().evaluate(sizes) * weight;
  std::vector<DimensionReport> reports;
  for (const int d : memory_order(tiling.dimensions, tiling.grid_order)) {
    const Dimension& dimension = tiling.dimensions[d];
    DimensionReport report{axes_of(dimension, kernel.plan.shape_at(kernel.plan.load_end)),
                           dimension.extent.evaluate(sizes), tiling.tile[d]};
    report.tiles = tiling.tiles_along(d).evaluate(sizes);
    for (const Side side : {kLoad, kStore}) {
      if (dimension.stride_bytes[side] != kAnotherArray)
        report.step_bytes[side] = dimension.stride_bytes[side].evaluate(sizes);
    }
    report.tile_formula = report.tiles == 1 ? "0" : digit_formula(counter, weight, report.tiles, blocks);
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

KernelReport report_kernel(const PlannedKernel& kernel, const BuiltKernel& built, const Report& whole) {
  const SizeValues& sizes = whole.sizes;
  const KernelPlan& plan = kernel.plan;
  KernelReport report{.summary = fmt::format("{}", fmt::join(built.function.description, " ")),
                      .cut = kernel.cut,
                      .tiled_shape = reference::evaluate(plan.shape_at(plan.load_end), sizes),
                      .dimensions = dimensions_of(kernel, sizes, whole.is_relay ? "turn" : "blockIdx.x"),
                      .transforms = transforms_of(kernel),
                      .team = kernel.tiles().team};
  for (const Side side : {kLoad, kStore})
    report.arrays[side] = {plan.array(side).name, reference::evaluate(plan.array(side).shape, sizes)};
  report.stages = map_stages(built.stages,
                             {report.team, sizes, report.arrays,
                              [&](Side side, const Coordinates& at) { return trace(plan, side, at).site; }});
  return report;
}

int register_limit(const ir::Function& kernel, const Target& target) {
  constexpr int kAllocationUnit = 8;
  const int64_t threads = round_up(kernel.threads, kWarp) * std::max(kernel.min_resident_blocks, 1);
  return std::min<int>(target.processor_registers / threads / kAllocationUnit * kAllocationUnit,
                       kMostRegisters);
}

/// An op that needs no step of its own counts to the kernel at hand.
void assign_ops(const std::vector<PlannedKernel>& kernels, Report& report) {
  int unassigned = 0;
  for (size_t k = 0; k < kernels.size(); ++k) {
    int first = unassigned;
    for (const Step& step : kernels[k].plan.steps) {
      first = std::min(first, step.op);
      unassigned = std::max(unassigned, step.op + 1);
    }
    if (k + 1 == kernels.size()) unassigned = static_cast<int>(report.ops.size());
    for (int op = first; op < unassigned; ++op) report.kernels[k].ops.push_back(op);
  }
}

/// Each is built and sampled by itself, even if it is a lap of a relay.
void report_kernels(const std::vector<PlannedKernel>& kernels, TablePool& tables, Report& report) {
  Program program;
  for (const PlannedKernel& kernel : kernels) {
    BuiltKernel built = build_kernel(kernel, tables);
    if (const int64_t blocks = built.launch.blocks.evaluate(report.sizes); blocks > INT32_MAX) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("these arrays need {} blocks, and a grid has at most {}", blocks, INT32_MAX));
    }
    report.kernels.push_back(report_kernel(kernel, built, report));
    built.launch.kernel = static_cast<int>(program.kernels.size());
    program.kernels.push_back(std::move(built.function));
    program.recipe.launches.push_back(std::move(built.launch));
  }
  program.recipe.tables = tables.release();
  const std::vector<sim::Counters> counters = sim::sample(program, report.sizes, kSampledBlocks);
  for (size_t k = 0; k < kernels.size(); ++k) report.kernels[k].counters = counters[k];
  assign_ops(kernels, report);
}

void note_relay(const Relay& relay, Report& report) {
  report.is_relay = relay.room.is_used(relay.entries()).evaluate(report.sizes) == 1;
  report.notes.push_back(
      report.is_relay
          ? fmt::format(
                "The laps run as one kernel, a relay, after another that resets its counters. Each block "
                "draws a ticket for a turn in one lap. A lap follows the one before by {} entries of "
                "axis 0, through a ring of {} entries that stays in L2.",
                relay.schedule.lag, relay.schedule.ring)
          : fmt::format("With {} or more entries along axis 0, the kernels would run as one, through L2.",
                        relay.room.least_entries));
}

}  // namespace

Report report_pipeline(const spec::Spec& spec, const SizeValues& sizes, const Target& target,
                       const runtime::Compiler* compiler, const CompileForReport& compile) {
  const auto& pipeline = std::get<spec::Pipeline>(spec.body);
  Report report{.name = spec.name, .kind = "pipeline", .arch = target.arch, .sizes = sizes};
  report_values(pipeline, report);
  if (runtime::check_sizes(pipeline, sizes).writes_nothing()) {
    report.notes.emplace_back(pipeline.outputs.size() == 1
                                  ? "The output is empty, so nothing is launched."
                                  : "The outputs are empty, so nothing is launched.");
    return report;
  }

  const auto options_for = [&](Variant variant) {
    return compiler ? compiler->tuned_options(spec, variant, target) : GenerateOptions{variant};
  };
  const Program program = generate_suitable(spec, target, options_for,
                                            [&](const Recipe& recipe) { return recipe.accepts(sizes); });
  const GenerateOptions& options = program.options;
  if (options.variant == Variant::generic)
    report.notes.emplace_back("These sizes need the generic variant, which suits any launch.");
  if (!options.answers.empty()) report.notes.emplace_back("The schedules come from the tuning file.");
  const Recipe& recipe = program.recipe;
  if (!recipe.setup.empty())
    report.notes.emplace_back("Kernels that are not shown fill a table once, when the plan is made.");
  report.workspace_bytes = recipe.workspace_bytes.evaluate(sizes);
  for (const Table& table : recipe.tables) report.table_bytes += table.bytes;

  auto compiling = std::async(std::launch::async, [&] { return compile ? compile(program) : std::nullopt; });
  PipelinePlan plan = plan_pipeline(pipeline, target, options);
  if (plan.relay) note_relay(*plan.relay, report);
  report_kernels(report.is_relay ? plan.relay->laps : plan.kernels, plan.tables, report);

  const std::optional<runtime::CompiledProgram> compiled = compiling.get();
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    const KernelLaunch& launch = report.is_relay ? recipe.launches.back() : recipe.launches[k];
    KernelReport& kernel = report.kernels[k];
    kernel.name = launch.entry;
    kernel.shared_bytes = launch.shared_bytes;
    kernel.register_limit = register_limit(program.kernels[launch.kernel], target);
    if (compiled) kernel.resources = compiled->kernels[launch.kernel]->resources;
  }
  return report;
}

}  // namespace heddle::explain

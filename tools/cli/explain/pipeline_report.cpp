#include <fmt/format.h>

#include <future>

#include "generator/emit/emit.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/fuse/strides.hpp"
#include "generator/support/check.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tools/cli/explain/digit_formula.hpp"
#include "tools/cli/explain/forecast.hpp"

namespace heddle::explain {
namespace {

constexpr int kSampledBlocks = 32;

std::string axes_of(const Dimension& dimension, const Shape& shape) {
  std::vector<std::string> names;
  for (const Dimension::Part& part : dimension.parts)
    names.push_back(fmt::format("{}{}", part.extent == shape[part.axis] ? "" : "part of ", part.axis));
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<DimensionReport> dimensions_of(const ScheduledKernel& kernel, const SizeValues& sizes,
                                           const std::string& counter) {
  const Tiling& tiling = kernel.tiles().tiling;
  const int team_blocks = kernel.tiles().team.blocks;
  const int64_t blocks = tiling.team_count().evaluate(sizes) * team_blocks;
  const int64_t parts = tiling.parts.evaluate(sizes);
  const int64_t looped_tiles = tiling.looped_tiles().evaluate(sizes);
  std::string looped_counter = "turn";
  int64_t looped_weight = 1;
  std::vector<DimensionReport> reports;
  for (const int d : tiling.grid()) {
    const Dimension& dimension = tiling.dimensions[d];
    DimensionReport report{axes_of(dimension, kernel.kernel.domain), dimension.extent.evaluate(sizes),
                           tiling.tile_along(d).evaluate(sizes)};
    report.tiles = tiling.tiles_along(d).evaluate(sizes);
    for (const Side side : {kLoad, kStore}) {
      if (dimension.stride_bytes[side] != kApartBytes)
        report.step_bytes[side] = dimension.stride_bytes[side].evaluate(sizes);
    }
    const int64_t teams = tiling.teams_along(d).evaluate(sizes);
    const int64_t weight = tiling.teams_apart(d).evaluate(sizes) * team_blocks;
    report.tile_formula = teams == 1 ? "0" : digit_formula(counter, weight, teams, blocks);
    if (dimension.looped) {
      if (teams > 1) looped_counter = fmt::format("(turn * {} + {})", parts, report.tile_formula);
      report.tile_formula =
          report.tiles == 1 ? "0" : digit_formula(looped_counter, looped_weight, report.tiles, looped_tiles);
      looped_weight *= report.tiles;
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

std::vector<TransformReport> transforms_of(const ScheduledKernel& kernel) {
  const auto* schedule = std::get_if<TransformSchedule>(&kernel.schedule);
  std::vector<TransformReport> reports;
  for (size_t step = 0; step < kernel.kernel.steps.size(); ++step) {
    const auto* transform = kernel.kernel.steps[step].as<Step::Transform>();
    if (!transform || !schedule) continue;
    const auto cascade =
        std::ranges::find_if(schedule->cascades, [&](const Cascade& other) { return step <= other.result; });
    std::map<int, int64_t> by_pass;
    for (const Factor& factor : cascade->factors) {
      if (factor.pass != Factor::kNoPass && factor.step == step) by_pass[factor.pass] = factor.radix;
    }
    const int axis = kernel.kernel.segments[kernel.kernel.segment_of(step)].axes[transform->axis];
    reports.push_back({axis, transform->length, transform->inverse});
    for (const auto& pass : by_pass) reports.back().radices.push_back(pass.second);
  }
  return reports;
}

KernelReport report_kernel(const ScheduledKernel& scheduled, const BuiltKernel& built,
                           const SizeValues& sizes, bool is_relayed) {
  const FusedKernel& kernel = scheduled.kernel;
  KernelReport report{.summary = fmt::format("{}", fmt::join(built.function.description, " ")),
                      .cut = kernel.cut,
                      .program = lines_of(scheduled.program()),
                      .tiled_shape = reference::evaluate(kernel.domain, sizes),
                      .dimensions = dimensions_of(scheduled, sizes, is_relayed ? "tile" : "blockIdx.x"),
                      .transforms = transforms_of(scheduled),
                      .team = scheduled.tiles().team};
  for (const Port& port : kernel.ports)
    report.ports.push_back({{port.array.name, reference::evaluate(port.array.shape, sizes)}, port.is_store});
  report.stages = map_stages(
      built.stages, {report.team,
                     sizes,
                     {report.ports[kLoad].array, report.ports[kStore].array},
                     [&](Side side, const Coordinates& at) { return trace(kernel, side, at).site; }});
  return report;
}

int register_limit(const ir::Function& kernel, const Target& target) {
  constexpr int kAllocationUnit = 8;
  const int64_t threads = round_up(kernel.threads, kWarp) * std::max(kernel.min_resident_blocks, 1);
  return std::min<int>(target.processor_registers / threads / kAllocationUnit * kAllocationUnit,
                       kMostRegisters);
}

/// An op that needs no step of its own counts to the first kernel of the next that does, or else to the last.
void assign_ops(const std::vector<ScheduledKernel>& kernels, Report& report) {
  if (kernels.empty()) return;
  size_t next = kernels.size() - 1;
  for (int op = static_cast<int>(report.ops.size()); op-- > 0;) {
    std::vector<size_t> own;
    for (size_t k = 0; k < kernels.size(); ++k) {
      if (std::ranges::count(kernels[k].kernel.steps, op, &Step::op) > 0) own.push_back(k);
    }
    if (own.empty()) own = {next};
    next = own.front();
    for (const size_t k : own) report.kernels[k].ops.insert(report.kernels[k].ops.begin(), op);
  }
}

/// Each is built and sampled by itself, even if it runs in a relay, as those from `first_relayed` on do.
void report_kernels(const std::vector<ScheduledKernel>& kernels, size_t first_relayed, PipelinePlan& plan,
                    Report& report) {
  Program program;
  for (const ScheduledKernel& kernel : kernels) {
    const size_t number = program.kernels.size();
    BuiltKernel built = emit_kernel(kernel, plan.tables);
    built.launch.blocks = built.launch.blocks * kernel.kernel.is_launched;
    if (const int64_t blocks = built.launch.blocks.evaluate(report.sizes); blocks > INT32_MAX) {
      refuse(fmt::format("these arrays need {} blocks, and a grid has at most {}", blocks, INT32_MAX));
    }
    report.kernels.push_back(report_kernel(kernel, built, report.sizes, number >= first_relayed));
    built.launch.kernel = static_cast<int>(number);
    program.kernels.push_back(std::move(built.function));
    program.recipe.launches.push_back(std::move(built.launch));
  }
  program.recipe.tables = plan.tables.release();
  const std::vector<sim::Counters> counters = sim::sample(program, report.sizes, kSampledBlocks);
  for (size_t k = 0; k < kernels.size(); ++k) {
    report.kernels[k].counters = counters[k];
    report.kernels[k].forecast = forecast_of(kernels[k].kernel, report.sizes, counters[k]);
  }
  assign_ops(kernels, report);
}

/// Such as the twin that these sizes do not get.
void drop_idle_kernels(PipelinePlan& plan, std::vector<KernelLaunch>& launches, const SizeValues& sizes) {
  for (auto k = std::ssize(launches); k-- > 0;) {
    if (plan.launched.kernels[k].kernel.is_launched.evaluate(sizes) != 0) continue;
    plan.launched.kernels.erase(plan.launched.kernels.begin() + k);
    launches.erase(launches.begin() + k);
  }
}

void note_relay(const Relay& relay, Report& report) {
  report.is_relay = relay.room.is_used(relay.entries()).evaluate(report.sizes) == 1;
  const std::string between =
      relay.schedule.ring > 0
          ? fmt::format("through a ring of {} entries that stays in L2", relay.schedule.ring)
          : "which are still in L2, and works in place";
  const std::string axes =
      relay.room.entry_axes == 1 ? "axis 0" : fmt::format("axes 0 to {}", relay.room.entry_axes - 1);
  report.notes.push_back(
      report.is_relay
          ? fmt::format(
                "Kernels {} to {} run as one, a relay, after another that resets its counters. Each block "
                "takes a tile of one of them. Each follows the one before by {} entries of "
                "{}, {}.",
                relay.room.space.first_kernel + 1, relay.room.space.first_kernel + relay.kernels.size(),
                relay.schedule.lag, axes, between)
          : fmt::format("With {} or more entries along {}, the kernels would run as one, through L2.",
                        relay.room.least_entries, axes));
}

/// Returns the number in the program of each kernel that it reports.
std::vector<int> report_program(const spec::Pipeline& pipeline, const Program& program, const Target& target,
                                bool with_passes, Report& report) {
  const Recipe& recipe = program.recipe;
  if (!recipe.setup.empty())
    report.notes.emplace_back("Kernels that are not shown fill a table once, when the plan is made.");
  report.workspace_bytes = recipe.workspace_bytes.evaluate(report.sizes);
  for (const Table& table : recipe.tables) report.table_bytes += table.bytes;

  PipelinePlan plan =
      plan_pipeline(pipeline, target, program.options, with_passes ? &report.passes : nullptr);
  auto& [kernels, relay] = plan.launched;
  if (relay) note_relay(*relay, report);
  std::vector<KernelLaunch> launches = recipe.launches;
  if (!relay) drop_idle_kernels(plan, launches, report.sizes);
  const size_t first_relayed = report.is_relay ? relay->room.space.first_kernel : kernels.size();
  if (report.is_relay) std::ranges::copy(relay->kernels, kernels.begin() + first_relayed);
  report_kernels(kernels, first_relayed, plan, report);

  std::vector<int> numbers;
  for (KernelReport& kernel : report.kernels) {
    const KernelLaunch& launch = numbers.size() >= first_relayed ? launches.back() : launches[numbers.size()];
    kernel.name = launch.entry;
    kernel.shared_bytes = launch.shared_bytes;
    kernel.register_limit = register_limit(program.kernels[launch.kernel], target);
    numbers.push_back(launch.kernel);
  }
  return numbers;
}

}  // namespace

Report report_pipeline(const spec::Spec& spec, const SizeValues& sizes, const Target& target,
                       const runtime::Compiler* compiler, const CompileForReport& compile, bool with_passes) {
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

  auto compiling = std::async(std::launch::async, [&] { return compile ? compile(program) : std::nullopt; });
  const Report before_kernels = report;
  std::vector<int> shown = report_program(pipeline, program, target, with_passes, report);
  if (const std::optional<runtime::SettledProgram> settled = compiling.get()) {
    if (settled->program.options.answers != options.answers) {
      report = before_kernels;
      report.notes.emplace_back(
          "The cost model's first schedule spilled registers, and gave way to another.");
      shown = report_program(pipeline, settled->program, target, with_passes, report);
    }
    for (size_t k = 0; k < shown.size(); ++k)
      report.kernels[k].resources = settled->compiled.kernels[shown[k]]->resources;
  }
  report.warnings = warnings_on(report);
  return report;
}

}  // namespace heddle::explain

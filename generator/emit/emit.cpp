#include "generator/emit/emit.hpp"

#include <fmt/core.h>

#include "generator/builders/index_code.hpp"
#include "generator/cost/cost.hpp"
#include "generator/emit/relay_kernel.hpp"
#include "generator/emit/tile_kernel.hpp"
#include "generator/schedule/describe.hpp"

namespace heddle {
namespace {

/// Adds a kernel to the program, and returns its launch, which is skipped where `is_launched` is 0.
KernelLaunch add_kernel(Program& program, BuiltKernel built, const std::string& name,
                        const Size& is_launched = 1) {
  built.launch.entry = built.function.name = name;
  built.launch.kernel = static_cast<int>(program.kernels.size());
  built.launch.blocks = built.launch.blocks * is_launched;
  program.kernels.push_back(std::move(built.function));
  program.settled_by.emplace_back();
  return std::move(built.launch);
}

/// The suffix keeps a user's name clear of C++'s keywords and CUDA's functions.
std::string kernel_name(const std::string& stem, size_t number, size_t count) {
  return fmt::format("{}_kernel{}", stem, count == 1 ? "" : std::to_string(number + 1));
}

/// Lets a launch overlap the end of the kernel before it, which may still be writing any array but a table.
/// So no load of those may be marked read-only, or the compiler would be free to move it before the wait.
void start_early(KernelLaunch& launch, ir::Function& kernel) {
  launch.starts_early = kernel.starts_early = true;
  const auto is_table = [&](size_t parameter) {
    const auto* buffer = std::get_if<BufferArgument>(&launch.arguments[parameter]);
    return buffer && buffer->role == BufferArgument::Role::table;
  };
  for (ir::Instruction& load : kernel.body) {
    if (load.hint != ir::CacheHint::read_only) continue;
    const ir::Instruction* pointer = &kernel.body[load.operands.front()];
    while (pointer->op == ir::Op::advance) pointer = &kernel.body[pointer->operands.front()];
    if (pointer->op != ir::Op::parameter || !is_table(pointer->immediate)) load.hint = ir::CacheHint::normal;
  }
}

}  // namespace

Program emit_program(PipelinePlan plan, const std::string& name, const Target& target) {
  Program program{{}, std::move(plan.recipe), std::move(plan.choices)};
  std::vector<KernelLaunch>& launches = program.recipe.launches;
  const auto& [kernels, relay] = plan.launched;
  const Size is_relayed = relay ? relay->room.is_used(relay->entries()) : 0;
  for (size_t k = 0; k < kernels.size(); ++k) {
    const Size is_apart = relay && k >= relay->room.space.first_kernel ? 1 - is_relayed : 1;
    if (is_apart == 0) break;
    launches.push_back(add_kernel(program, emit_kernel(kernels[k], plan.tables),
                                  kernel_name(name, k, kernels.size()),
                                  is_apart * kernels[k].kernel.is_launched));
    program.settled_by.back() = kernels[k].choice;
  }
  if (relay) {
    const Size is_launched = is_relayed * kernels.back().kernel.is_launched;
    launches.push_back(
        add_kernel(program, emit_relay_start(*relay, plan.tables), name + "_relay_start", is_launched));
    launches.push_back(add_kernel(program, emit_relay(*relay, plan.tables), name + "_relay", is_launched));
    program.settled_by.back() = program.choices.size() - 1;
  }
  const auto is_usual = [](const ScheduledKernel& own) { return !own.kernel.twin_of && !own.is_spread; };
  const bool has_several = std::ranges::count_if(kernels, is_usual) > 1;
  for (size_t k = 0; k < launches.size() && target.early_starts; ++k) {
    if (has_several || kernels[k].is_spread) start_early(launches[k], program.kernels[launches[k].kernel]);
  }
  for (size_t k = 0; k < plan.setup.size(); ++k) {
    program.recipe.setup.push_back(add_kernel(program, emit_kernel(plan.setup[k], plan.tables),
                                              kernel_name(name + "_setup", k, plan.setup.size())));
  }
  program.recipe.tables = plan.tables.release();
  for (ir::Function& kernel : program.kernels) {
    // Registers that are saved for blocks that shared memory cannot hold are saved for nothing.
    const Work least{.threads = kernel.threads, .registers = 1, .shared_bytes = kernel.shared_bytes};
    kernel.min_resident_blocks = std::min(kernel.min_resident_blocks, resident_blocks(least, target));
  }
  return program;
}

BuiltKernel emit_kernel(const ScheduledKernel& kernel, TablePool& tables) {
  const TileSchedule& tiles = kernel.tiles();
  KernelBuilder builder(tiles.team, tables);
  const Tiling& tiling = tiles.tiling;
  const ir::Value place = builder.place_in_grid();
  builder.bind(tiling.team_number(),
               tiling.is_backwards ? emit(builder, tiling.team_count() - 1, ir::Type::i32) - place : place);
  emit_tile(builder, kernel.program());
  BuiltKernel built = builder.finish(tiles.tiling.team_count());
  built.function.min_resident_blocks = tiles.min_resident_blocks;
  built.function.description = {to_string(answer_of(kernel.schedule))};
  return built;
}

}  // namespace heddle

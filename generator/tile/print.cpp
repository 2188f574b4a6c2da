#include <fmt/format.h>
#include <fmt/ranges.h>

#include "generator/support/check.hpp"
#include "generator/tile/program.hpp"

namespace heddle {
namespace {

std::string describe_placement(const TileSchedule& schedule, const Placement& placement) {
  if (placement.cascade == nullptr && placement != Placement::of_port(schedule, placement.port))
    return "as a reduction takes them";
  if (placement.cascade == nullptr) return fmt::format("in the order of port {}", placement.port);
  return fmt::format("as pass {} of %{} {} them",
                     placement.distribution - placement.cascade->passes.data() + 1, placement.cascade->result,
                     placement.end == kLoad ? "takes" : "leaves");
}

std::string describe_crossing(StepId result, const Crossing& crossing) {
  std::vector<std::string> ways;
  if (!crossing.lane_masks.empty())
    ways.push_back(fmt::format("{} lanes by shuffles", 1 << crossing.lane_masks.size()));
  for (const auto& [stride, extent] : crossing.others)
    ways.push_back(fmt::format("{} threads that are {} apart through shared memory", extent, stride));
  return ways.empty() ? "" : fmt::format("combine   %{} among {}", result, fmt::join(ways, ", then among "));
}

std::string describe_loop(const Tiling& tiling) {
  const std::string tiles = fmt::format("loop      over {} tiles", tiling.looped_tiles().to_string());
  return tiling.parts == 1 ? tiles
                           : fmt::format("{}, which {} blocks share", tiles, tiling.parts.to_string());
}

std::string describe_pass(const tile::Pass& pass) {
  std::vector<int64_t> radices;
  for (const Factor& factor : pass.cascade->factors) {
    if (factor.pass == static_cast<int>(pass.number)) radices.push_back(factor.radix);
  }
  return fmt::format("pass      {} of %{}, radix {}", pass.number + 1, pass.cascade->result,
                     fmt::join(radices, " x "));
}

}  // namespace

std::vector<std::string> lines_of(const TileProgram& program) {
  constexpr std::array kWays{"by renaming registers", "by shuffles", "through shared memory",
                             "across the cluster"};
  const auto port_name = [&](PortId port) {
    return fmt::format("port {} ({})", port, program.kernel.ports[port].array.name);
  };
  using Text = std::string;
  const Overloaded describe{
      [&](const tile::Load& load) {
        return fmt::format("load      {}, {}{}", port_name(load.port),
                           load.by_halo ? "by way of its halo in shared memory, " : "",
                           describe_placement(program.schedule, load.at));
      },
      [&](const tile::Prefetch& prefetch) { return "prefetch  " + port_name(prefetch.port); },
      [&](const tile::Exchange& exchange) {
        return fmt::format("exchange  %{} {}, to lie {}", exchange.step,
                           kWays.at(static_cast<size_t>(exchange.way)),
                           describe_placement(program.schedule, exchange.to));
      },
      [&](const tile::Compute& compute) {
        const Segment& segment = program.kernel.segments[compute.segment];
        return segment.end - segment.begin == 1
                   ? Text()
                   : fmt::format("compute   %{} to %{}", segment.begin, segment.end - 1);
      },
      [](const tile::Pass& pass) { return describe_pass(pass); },
      [](const tile::Convolve& convolve) { return fmt::format("convolve  %{}", convolve.forward->result); },
      [&](const tile::Accumulate& terms) {
        return fmt::format(
            "reduce    a thread's {:g} terms to {:.3g} of %{}{}",
            terms.at.slots(program.schedule.team.threads), terms.results,
            program.kernel.segments[terms.segment].spine.back(),
            program.kernel.accumulates(terms.segment) ? ", which it keeps from turn to turn" : "");
      },
      [&](const tile::Combine& combine) {
        return describe_crossing(program.kernel.segments[combine.segment].spine.back(), combine.crossing);
      },
      [&](const tile::Loop&) { return describe_loop(program.schedule.tiling); },
      [](const tile::EndLoop&) -> Text { return "end       of the loop"; },
      [&](const tile::Store& store) {
        return fmt::format("store     {}, {}", port_name(store.port),
                           describe_placement(program.schedule, store.at));
      },
      [](const tile::Announce&) -> Text { return "announce  this block to its cluster"; },
      [](const tile::Meet&) -> Text { return "meet      until all threads have loaded"; },
      [&](const tile::LoadRows&) {
        return fmt::format("load      {}, by the addresses of its rows", port_name(kLoad));
      },
      [&](const tile::MoveElastic&) {
        return fmt::format("move      {} to {} through shared memory, in a tile that the launch shapes",
                           port_name(kLoad), port_name(kStore));
      },
      [&](const tile::GatherRows&) {
        return fmt::format("gather    the rows of {} from shared memory, compute and store them",
                           port_name(kStore));
      },
  };
  std::vector<std::string> lines;
  for (const tile::Instruction& instruction : program.instructions) {
    if (std::string line = std::visit(describe, instruction); !line.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace heddle

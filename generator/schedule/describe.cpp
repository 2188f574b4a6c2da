#include "generator/schedule/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace heddle {
namespace {

constexpr std::array kSideNames{"load", "store"};
constexpr std::array kHintNames{"normal", "read-only", "streaming"};
constexpr std::array kTwiddleNames{"a table", "products", "polynomials"};

std::string describe_tiles(const TileSchedule& schedule) {
  std::vector<int64_t> tile = schedule.tiling.tile;
  if (tile.empty()) tile.push_back(1);
  std::string text = fmt::format("tile {}, {} threads", fmt::join(tile, "x"), schedule.team.threads);
  if (is_uneven(schedule.tiling.dimensions)) text += ", rows joined";
  if (schedule.team.blocks > 1) text += fmt::format(" in each of {} blocks", schedule.team.blocks);
  if (schedule.tiling.grid_order == kLoad) text += ", grid along the source";
  for (const Side side : {kLoad, kStore}) {
    const ir::CacheHint hint = schedule.hints[side];
    if (hint != TileSchedule().hints[side])
      text += fmt::format(", {}s {}", kSideNames[side], kHintNames.at(static_cast<size_t>(hint)));
  }
  return text;
}

std::string describe_run(const Run& run) {
  std::vector<std::string> passes(run.passes.size());
  for (size_t pass = 0; pass < passes.size(); ++pass) {
    std::vector<std::string> radices;
    for (const Factor& factor : run.factors) {
      if (factor.pass == Factor::kNoPass) continue;
      const auto is_on_line = [&](const Factor& other) {
        return other.dimension == factor.dimension && other.pass == static_cast<int>(pass);
      };
      const auto own = std::ranges::find_if(run.factors, is_on_line);
      if (factor.output_weight == 1)
        radices.push_back(std::to_string(own == run.factors.end() ? 1 : own->radix));
    }
    const bool crosses = pass > 0 && run.passes[pass].rank_digits() != run.passes[pass - 1].rank_digits();
    passes[pass] = fmt::format("{}{}", crosses ? "/ " : "", fmt::join(radices, "x"));
  }
  return fmt::format("{}", fmt::join(passes, " "));
}

std::string describe_kind(const RemapSchedule& schedule) {
  std::string text = describe_tiles(schedule);
  const auto& [load, store] = schedule.distributions;
  if (schedule.exchange_digits.empty()) {
    std::vector<int> dimensions;
    for (const Digit& digit : load.digits) dimensions.push_back(digit.axis);
    return text + fmt::format(", runs of {} in the order {}", load.run, fmt::join(dimensions, " "));
  }
  text += fmt::format(", runs of {} exchanged for runs of {}", load.run, store.run);
  if (schedule.by_shuffles) text += " by shuffles";
  return text;
}

std::string describe_kind(const RowSchedule& schedule) {
  const auto& [load, store] = schedule.distributions;
  std::string text = fmt::format("{}, rows loaded in runs of {} and stored in runs of {}",
                                 describe_tiles(schedule), load.run, store.run);
  if (!schedule.tiling.margin.empty()) {
    text += " from whole sectors";
  } else if (schedule.skew[kStore] > store.run) {
    text += " by sectors";
  }
  return schedule.spaced ? text + ", with gaps between lines" : text;
}

std::string describe_kind(const TransformSchedule& schedule) {
  std::vector<std::string> runs;
  for (const Run& run : schedule.runs) runs.push_back(describe_run(run));
  std::string text =
      fmt::format("{}, radices {}, twiddles from {}", describe_tiles(schedule), fmt::join(runs, " then "),
                  kTwiddleNames.at(static_cast<size_t>(schedule.twiddles)));
  for (const Side side : {kLoad, kStore}) {
    if (schedule.staged[side]) text += fmt::format(", staged {}", kSideNames[side]);
  }
  if (schedule.prefetch_distance > 0) text += fmt::format(", prefetch {} ahead", schedule.prefetch_distance);
  return text +
         fmt::format(", {} resident in {} KiB", schedule.min_resident_blocks, schedule.shared_bytes / 1024);
}

}  // namespace

std::string describe(const Schedule& schedule) {
  return std::visit([](const auto& kind) { return describe_kind(kind); }, schedule);
}

std::string describe(const Relay& relay) {
  std::string text =
      fmt::format("relay with a ring of {} and a lag of {}", relay.schedule.ring, relay.schedule.lag);
  for (const PlannedKernel& lap : relay.laps) text += "; " + describe(lap.schedule);
  return text;
}

}  // namespace heddle

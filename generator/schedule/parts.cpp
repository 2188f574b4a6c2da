#include "generator/schedule/parts.hpp"

#include <algorithm>

namespace heddle {
namespace {

constexpr int64_t kMostWaves = 8;
/// Starting a team, and storing its part, takes about as long as so many turns.
constexpr double kTeamTurns = 1.5;
/// Each turn rounds the totals once more. After a transform, which rounds too, parts cost more than that.
constexpr int64_t kMostTurns = 32;
constexpr int64_t kMostTurnsAfterTransforms = 256;

int64_t quickest_parts(int64_t tiles, int64_t teams, int64_t wave, int64_t least, int64_t most) {
  const auto turns_with = [&](int64_t parts) {
    return static_cast<double>(ceil_div(teams * parts, wave)) *
           (static_cast<double>(ceil_div(tiles, parts)) + kTeamTurns);
  };
  std::vector<int64_t> tried;
  for (int64_t waves = 1; waves <= kMostWaves; ++waves)
    tried.push_back(std::clamp(wave * waves / teams, least, most));
  return std::ranges::min(tried, {}, turns_with);
}

}  // namespace

bool choose_parts(const Geometry& geometry, Tiling& tiling, int resident, const Target& target) {
  const FusedKernel& kernel = geometry.kernel();
  std::optional<Size> room;
  for (const Port& port : kernel.ports) {
    if (port.array.part_axis < 0) continue;
    const Size& own = port.array.shape[port.array.part_axis];
    room = room && *room != own ? min(*room, own) : own;
  }
  if (!room || kernel.looped.empty()) return false;
  if (kernel.parts) {
    tiling.parts = *kernel.parts;
    return true;
  }

  const Tiling alone = geometry.tiling(tiling.tile);
  const Size tiles = alone.looped_tiles();
  const Size teams = alone.team_count();
  const int64_t wave = int64_t{target.processors} * resident;
  const Size most = max(min(*room, tiles), 1);
  const Size least =
      min(ceil_div(tiles, kernel.has_transforms() ? kMostTurnsAfterTransforms : kMostTurns), most);
  if (teams.is_constant() && tiles.is_constant() && most.is_constant()) {
    tiling.parts =
        quickest_parts(tiles.constant(), teams.constant(), wave, least.constant(), most.constant());
  } else {
    // With two waves, the last is nearly full whatever the sizes are.
    tiling.parts = max(min(max(floor_div(Size(teams == 1 ? wave : 2 * wave), teams), least), most), 1);
  }
  return true;
}

void take_parts(FusedKernel& kernel, const Size& parts) {
  const int looped = *kernel.looped.begin();
  kernel.domain[looped] = parts;
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const Segment& segment = kernel.segments[number];
    if (segment.follows_loop) continue;
    const auto axis = std::ranges::find(segment.axes, looped) - segment.axes.begin();
    for (StepId id = segment.begin; id < segment.end; ++id) {
      Step& step = kernel.steps[id];
      if (!step.as<Step::Reduce>()) step.shape[axis] = parts;
      if (const auto* source = step.as<Step::Source>()) kernel.ports[source->array].array.shape[axis] = parts;
    }
  }
}

}  // namespace heddle

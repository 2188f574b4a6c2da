#include "generator/rewrite/split/mesh.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/support/check.hpp"

namespace heddle::rewrite {
namespace {

constexpr int64_t kMostRanks = 1 << 20;
constexpr double kMostWaste = 2;

/// Of an axis to shard along: the elements to move, the waste, how far the sharding goes, and the axis
/// itself.
using Score = std::tuple<double, double, int, int>;

void keep_best(std::optional<Score>& best, const Score& score) {
  best = std::min(best.value_or(score), score);
}

}  // namespace

std::optional<size_t> Sharded::dimension_on(int axis) const {
  const auto found = std::ranges::find(sharding, std::optional(axis));
  return found == sharding.end() ? std::nullopt : std::optional<size_t>(found - sharding.begin());
}

void refuse_to_gather(int axis) {
  refuse(
      fmt::format("it needs the whole of axis {}, which is sharded, and no other axis of fixed extent can be "
                  "sharded in its place; "
                  "Heddle gathers nothing",
                  axis));
}

Mesh::Mesh(std::vector<int64_t> ranks, Tasks& tasks) : ranks_(std::move(ranks)), tasks_(tasks) {
  int64_t all = 1;
  for (const int64_t count : ranks_) {
    if (count < 1 || count > kMostRanks / all)
      refuse(fmt::format("a mesh has from 1 to {} ranks, so it cannot have a dimension of {}", kMostRanks,
                         count));
    all *= count;
  }
}

bool Mesh::divides(size_t dimension, const Size& extent) const {
  return extent.is_constant() && extent.constant() % ranks_[dimension] == 0;
}

std::optional<double> Mesh::waste_of(size_t dimension, const Size& extent) const {
  if (!extent.is_constant() || extent.constant() < std::min<int64_t>(ranks_[dimension], 2))
    return std::nullopt;
  const double waste = static_cast<double>(round_up(extent.constant(), ranks_[dimension])) / extent.typical();
  return waste <= kMostWaste ? std::optional(waste) : std::nullopt;
}

Shape Mesh::share_of(Shape shape, const Sharding& sharding) const {
  for (size_t d = 0; d < dimensions(); ++d) {
    if (const std::optional<int> axis = sharding[d]) shape[*axis] = ceil_div(shape[*axis], ranks_[d]);
  }
  return shape;
}

Formula Mesh::in_whole(const Formula& coordinate, size_t dimension, const Size& share) const {
  Formula place = Formula::named(tasks_.rank_scalar(), spec::NumberKind::integer);
  for (size_t later = dimension + 1; later < dimensions(); ++later)
    place = apply(Formula::Kind::floor_divide, {place, Formula::integer(ranks_[later])});
  if (dimension > 0) place = apply(Formula::Kind::modulo, {place, Formula::integer(ranks_[dimension])});
  return coordinate + place * Formula::integer(share.constant());
}

Sharding Mesh::checked(Sharding sharding, const Shape& shape) const {
  if (sharding.size() != dimensions())
    refuse(fmt::format("it needs an axis for each of the mesh's {} dimensions, and has {}", dimensions(),
                       sharding.size()));
  const int rank = static_cast<int>(shape.size());
  std::set<int> taken;
  for (std::optional<int>& axis : sharding) {
    if (!axis) continue;
    if (*axis < -rank || *axis >= rank)
      refuse(fmt::format("its shape {} has no axis {}", to_string(shape), *axis));
    axis = (*axis + rank) % rank;
    if (!taken.insert(*axis).second)
      refuse(fmt::format("two dimensions of the mesh shard its axis {}; join them into one", *axis));
    if (!shape[*axis].is_constant())
      refuse(fmt::format("axis {} is sharded, so its extent {} must be fixed, as by --set", *axis,
                         shape[*axis].spelling()));
  }
  return sharding;
}

Sharding Mesh::sharding_for(const std::vector<Sharded>& arguments, const Shape& shape,
                            const Link& link) const {
  const auto score_of = [&](size_t d, int axis) -> std::optional<Score> {
    double moved = 0;
    int distance = 0;
    for (size_t k = 0; k < arguments.size(); ++k) {
      const std::optional<int> held = arguments[k].sharding[d];
      if (!held) continue;
      const std::optional<int> needed = link(k, axis, ranks_[d]);
      if (!needed || (needed != held && !waste_of(d, arguments[k].shape[*needed]))) return std::nullopt;
      if (needed != held) moved += 1 + element_count(arguments[k].shape).typical();
      distance += std::abs(*needed - *held);
    }
    return Score{moved, waste_of(d, shape[axis]).value_or(kMostWaste), distance, axis};
  };
  Sharding result(dimensions());
  // Dimensions that can stay where they are go first, or others might take their axes.
  for (const bool may_move : {false, true}) {
    for (size_t d = 0; d < dimensions(); ++d) {
      const auto cut =
          std::ranges::find_if(arguments, [&](const Sharded& one) { return one.sharding[d].has_value(); });
      if (result[d] || cut == arguments.end()) continue;
      std::optional<Score> best;
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (std::ranges::count(result, std::optional(axis)) > 0) continue;
        if (const std::optional<Score> score = score_of(d, axis)) keep_best(best, *score);
      }
      if (!best) refuse_to_gather(cut->sharding[d].value_or(0));
      if (may_move || std::get<0>(*best) == 0) result[d] = std::get<3>(*best);
    }
  }
  return result;
}

Sharding Mesh::needed_of(size_t argument, const Sharding& result, const Link& link) const {
  Sharding needed(dimensions());
  for (size_t d = 0; d < dimensions(); ++d) {
    if (const std::optional<int> axis = result[d]) needed[d] = link(argument, *axis, ranks_[d]);
  }
  return needed;
}

void Mesh::reshard(Sharded& value, const Sharding& wanted) {
  for (size_t d = 0; d < dimensions(); ++d) {
    const std::optional<int> held = value.sharding[d];
    if (held && !wanted[d]) refuse(fmt::format("axis {} is sharded, and Heddle gathers nothing", *held));
  }
  while (value.sharding != wanted) {
    std::optional<size_t> blocked;
    const Sharding before = value.sharding;
    for (size_t d = 0; d < dimensions(); ++d) {
      const std::optional<int> axis = wanted[d];
      if (!axis || value.sharding[d] == axis) continue;
      if (const std::optional<size_t> holder = value.dimension_on(*axis)) {
        blocked = holder;
      } else {
        value.sharding[d] ? move(value, d, *axis) : narrow(value, d, *axis);
      }
    }
    // Dimensions that want each other's axes need a spare one.
    if (blocked && value.sharding == before && !vacate(value, *blocked, [](int) { return true; }))
      refuse_to_gather(value.sharding[*blocked].value_or(0));
  }
}

bool Mesh::vacate(Sharded& value, size_t dimension, const std::function<bool(int)>& suits) {
  std::optional<Score> best;
  for (int axis = 0; axis < std::ssize(value.shape); ++axis) {
    const std::optional<double> waste = waste_of(dimension, value.shape[axis]);
    if (waste && !value.dimension_on(axis) && suits(axis))
      keep_best(best, {0, *waste, std::abs(axis - value.sharding[dimension].value_or(0)), axis});
  }
  if (best) move(value, dimension, std::get<3>(*best));
  return best.has_value();
}

void Mesh::move(Sharded& value, size_t dimension, int axis) {
  const std::tuple key{value.value.name(), dimension, axis};
  if (const auto known = moved_.find(key); known != moved_.end()) {
    value = known->second;
    return;
  }
  const int held = std::exchange(value.sharding[dimension], axis).value_or(0);
  const int64_t count = ranks_[dimension];
  const Size share = ceil_div(value.shape[axis], count);
  Shape shape = value.value.shape();
  shape[axis] = share;
  Shape blocks = shape;
  blocks.insert(blocks.begin() + axis, count);
  value.value.pad(axis, 0, share * count - value.shape[axis]).reshape(blocks).move_axis(axis, 0);

  static_cast<Share&>(value) = tasks_.add_collective("all_to_all", dimension, value);
  shape[held] = shape[held] * count;
  value.value.move_axis(0, held).reshape(shape).slice(held, 0, value.shape[held]);
  moved_.emplace(key, value);
}

void Mesh::narrow(Sharded& value, size_t dimension, int axis) const {
  value.sharding[dimension] = axis;
  const Shape shape = share_of(value.shape, value.sharding);
  const Value indices =
      value.value.zeros({shape[axis]}).map(in_whole(Formula::coordinate(0), dimension, shape[axis]));
  value.value.apply({{"op", "take"}, {"axis", axis}, {"indices", indices.name()}}, shape, {indices.name()});
}

}  // namespace heddle::rewrite

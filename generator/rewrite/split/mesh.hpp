// Sharded values, and how they change their sharding.
//
// All ranks run the same specs, so all shares of an axis are as long as the longest. What lies past the end
// of the axis is padding: it may hold anything, and never reaches an element that counts.
#pragma once

#include "generator/rewrite/split.hpp"
#include "generator/rewrite/split/tasks.hpp"

namespace heddle::rewrite {

struct Sharded : Share {
  Shape shape;  ///< Of the whole.
  Sharding sharding;

  /// The dimension of the mesh that cuts it, if any does.
  [[nodiscard]] std::optional<size_t> dimension_on(int axis) const;
};

/// The axis of an argument that runs along one of a result, such that each of so many ranks makes its share
/// of the one from its share of the other.
using Link = std::function<std::optional<int>(size_t argument, int result_axis, int64_t ranks)>;

/// Methods throw `invalid_argument` where they would have to gather a value.
class Mesh {
 public:
  Mesh(std::vector<int64_t> ranks, Tasks& tasks);

  [[nodiscard]] size_t dimensions() const { return ranks_.size(); }
  [[nodiscard]] int64_t ranks(size_t dimension) const { return ranks_[dimension]; }
  [[nodiscard]] bool divides(size_t dimension, const Size& extent) const;
  [[nodiscard]] Shape share_of(Shape shape, const Sharding& sharding) const;
  /// The coordinate in the whole of one in a share of this extent.
  [[nodiscard]] Formula in_whole(const Formula& coordinate, size_t dimension, const Size& share) const;
  /// The same with no negative axes, if an array of that shape can have it.
  [[nodiscard]] Sharding checked(Sharding sharding, const Shape& shape) const;

  /// The sharding of an op's result that moves the least of its arguments.
  [[nodiscard]] Sharding sharding_for(const std::vector<Sharded>& arguments, const Shape& shape,
                                      const Link& link) const;
  /// The sharding that an argument needs for that of the result.
  [[nodiscard]] Sharding needed_of(size_t argument, const Sharding& result, const Link& link) const;

  void reshard(Sharded& value, const Sharding& wanted);
  /// Moves a dimension to the best of the free axes that suit. Returns false if none does.
  bool vacate(Sharded& value, size_t dimension, const std::function<bool(int)>& suits);

 private:
  /// An axis's padded extent over its own. Empty if a rank would get much more than its part.
  [[nodiscard]] std::optional<double> waste_of(size_t dimension, const Size& extent) const;
  /// By an all-to-all.
  void move(Sharded& value, size_t dimension, int axis);
  /// Each rank keeps its share of what all of them hold.
  void narrow(Sharded& value, size_t dimension, int axis) const;

  std::vector<int64_t> ranks_;
  Tasks& tasks_;
  std::map<std::tuple<std::string, size_t, int>, Sharded> moved_;
};

[[noreturn]] void refuse_to_gather(int axis);

}  // namespace heddle::rewrite

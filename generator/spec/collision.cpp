// Two elements collide if their coordinates differ by some d != 0 with sum(d[i] * stride[i]) == 0 and
// |d[i]| < extent[i]. That is a knapsack problem, so the search has a budget. It picks d from the largest
// stride down, and tries only values that the remaining axes can still cancel: the sum so far must lie within
// their reach and be a multiple of their strides' gcd. Any two axes are thereby decided in a few steps.
#include "generator/spec/collision.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "generator/spec/limits.hpp"
#include "generator/support/check.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {
namespace {

using Wide = __int128_t;

constexpr int kBudget = 1 << 20;

Wide modulo(Wide a, Wide m) { return (a % m + m) % m; }

/// The inverse of `a` modulo `m`, to which it is coprime, by Euclid's algorithm.
Wide modular_inverse(Wide a, Wide m) {
  Wide inverse = 0;
  for (Wide divisor = m, next = 1; a != 0;) {
    const Wide quotient = divisor / a;
    divisor = std::exchange(a, divisor - quotient * a);
    inverse = std::exchange(next, inverse - quotient * next);
  }
  return modulo(inverse, m);
}

struct Axis {
  int index;
  uint64_t stride;  ///< Its magnitude.
  int64_t last;     ///< The largest coordinate.
  Wide reach;       ///< Of the axes with smaller strides, together.
  /// The sum so far is a multiple of `gcd`, that of this stride and the smaller ones. The differences that
  /// leave a sum which the smaller ones can cancel are -sum / gcd * inverse, modulo `period`.
  uint64_t gcd;
  uint64_t period;
  uint64_t inverse;
  int64_t difference;
};

class Search {
 public:
  /// `axes` are sorted by rising stride.
  explicit Search(std::span<Axis> axes) : axes_(axes) {
    uint64_t gcd = 0;
    for (Axis& axis : axes_) {
      axis.gcd = std::gcd(gcd, axis.stride);
      axis.period = std::max<uint64_t>(gcd / axis.gcd, 1);
      axis.inverse = modular_inverse(axis.stride / axis.gcd, axis.period);
      gcd = axis.gcd;
    }
  }

  /// Chooses differences for the first `count` axes that cancel `sum`. `moved` says that one of the others is
  /// not 0; by symmetry, the first such is positive.
  bool cancel(size_t count, Wide sum, bool moved) {
    if (count == 0) return moved;
    Axis& axis = axes_[count - 1];
    const Wide stride = axis.stride;
    const auto steps_within = [&](Wide distance) { return (distance - modulo(distance, stride)) / stride; };
    const Wide least = std::max<Wide>(moved ? -axis.last : 0, -steps_within(axis.reach + sum));
    const Wide most = std::min<Wide>(axis.last, steps_within(axis.reach - sum));
    const Wide residue = modulo(-sum / axis.gcd, axis.period) * axis.inverse;
    for (Wide d = least + modulo(residue - least, axis.period); d <= most && !gave_up(); d += axis.period) {
      ++steps_;
      axis.difference = static_cast<int64_t>(d);
      if (cancel(count - 1, sum + d * stride, moved || d != 0)) return true;
    }
    return false;
  }

  [[nodiscard]] bool gave_up() const { return steps_ >= kBudget; }

 private:
  std::span<Axis> axes_;
  int steps_ = 0;
};

Collision collision_at(std::span<const Axis> axes, std::span<const int64_t> strides) {
  Collision collision{std::vector<int64_t>(strides.size()), std::vector<int64_t>(strides.size())};
  for (const Axis& axis : axes) {
    const int64_t difference = strides[axis.index] < 0 ? -axis.difference : axis.difference;
    (difference < 0 ? collision.first : collision.second)[axis.index] = std::abs(difference);
  }
  if (collision.second < collision.first) std::swap(collision.first, collision.second);
  return collision;
}

}  // namespace

std::string Collision::describe() const {
  if (first.empty()) return "a bounded search could not show that no two elements share an address";
  return fmt::format("elements {} and {} share an address", to_string(Shape(first.begin(), first.end())),
                     to_string(Shape(second.begin(), second.end())));
}

std::optional<Collision> find_collision(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  ensure(shape.size() == strides.size() && shape.size() <= kMaxRank, "there is a stride for each axis");
  if (std::ranges::find(shape, 0) != shape.end()) return std::nullopt;

  std::array<Axis, kMaxRank> storage;
  size_t count = 0;
  for (int i = 0; i < std::ssize(shape); ++i) {
    if (shape[i] > kMaxElements) return Collision{};
    const auto stride = static_cast<uint64_t>(strides[i]);
    if (shape[i] > 1) storage[count++] = {i, strides[i] < 0 ? -stride : stride, shape[i] - 1};
  }
  const std::span axes(storage.data(), count);
  std::ranges::sort(axes, {}, &Axis::stride);

  Wide reach = 0;
  bool nested = true;
  for (Axis& axis : axes) {
    nested = nested && axis.stride > reach;
    axis.reach = reach;
    reach += Wide{axis.last} * axis.stride;
  }
  if (nested) return std::nullopt;
  if (axes.front().stride == 0) {
    axes.front().difference = 1;
    return collision_at(axes, strides);
  }
  Search search(axes);
  if (search.cancel(count, 0, false)) return collision_at(axes, strides);
  return search.gave_up() ? std::optional(Collision{}) : std::nullopt;
}

}  // namespace heddle::spec

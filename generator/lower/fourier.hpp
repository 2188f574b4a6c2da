// Lowers a transform op to steps that each fit on chip.
#pragma once

#include "generator/lower/axes.hpp"
#include "generator/lower/trips.hpp"
#include "generator/table_pool.hpp"

namespace heddle {

/// What all the graphs of a plan share.
struct Lowering {
  const Target& target;
  Chooser& chooser;
  TablePool& tables;
  std::vector<Graph>& setup;  ///< They fill tables when the plan is made, in this order.
};

/// A transform, and how it was shared among trips.
struct PlannedTransform {
  spec::Transform transform;
  Legs legs;
};

class Fourier {
 public:
  Fourier(Axes& axes, DType precision, const Lowering& lowering)
      : axes_(axes), chain_(axes.chain()), dtype_(complex_of(precision)), lowering_(lowering) {}

  /// If it undoes the transform `before`, it takes that one's trips in reverse, so that the two meet on chip.
  PlannedTransform add(const spec::Transform& transform, long double scale, const TripContext& context = {},
                       const PlannedTransform& before = {});
  /// The same by given legs, which are in the order of a forward transform.
  void add_by(const spec::Transform& transform, const Legs& legs);
  /// As `add` does after a forward real transform.
  void make_end_bins_real(const spec::Transform& transform);

 private:
  [[nodiscard]] bool suits_relay(const spec::Transform& transform, const Shape& shape, bool returns) const;
  Legs plan(const spec::Transform& transform, TripContext context);
  void add_legs(const spec::Transform& transform, const Legs& legs, long double scale);
  void prepare(const spec::Transform& transform, int axis, const Legs& legs);
  void unfold(int axis, int64_t length, int64_t radix, const Shape& digits);
  void add_leg(const spec::Transform& transform, const Legs& legs, size_t number, long double scale);
  void add_twiddle(const spec::Transform& transform, int axis, const Legs& own, size_t digit);
  void finish(const spec::Transform& transform, int axis, const Legs& own, bool precedes_trip);

  Axes& axes_;
  Chain& chain_;
  DType dtype_;
  const Lowering& lowering_;
};

/// Whether the second transform undoes the first, apart from their scales.
bool undoes(const spec::Transform& second, const spec::Transform& first);

/// What the op's `norm` multiplies by.
long double scale_of(const spec::Transform& transform);

}  // namespace heddle

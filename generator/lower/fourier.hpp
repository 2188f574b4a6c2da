// Lowers a transform op to steps that each fit on chip.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/lower/axes.hpp"
#include "generator/lower/trips.hpp"

namespace heddle {

/// A job that fills a table when the plan is made.
struct SetupJob {
  Job job;
  Array table;
};

/// What all the jobs of a plan share.
struct Lowering {
  const Target& target;
  Chooser& chooser;
  TablePool& tables;
  std::vector<SetupJob>& setup;
};

class Fourier {
 public:
  Fourier(Axes& axes, DType precision, const Lowering& lowering)
      : axes_(axes), job_(axes.job()), dtype_(complex_of(precision)), lowering_(lowering) {}

  /// One that follows a transform of the same axes takes its trips in reverse, so that the two meet on chip.
  /// `returns` says that such a one is to come.
  void add(const spec::Transform& transform, long double scale, bool returns = false);

 private:
  Legs plan(const spec::Transform& transform, bool returns);
  void prepare(const spec::Transform& transform, int axis, const Legs& legs);
  void add_leg(const spec::Transform& transform, const Legs& legs, size_t number, long double scale);
  void add_twiddle(const spec::Transform& transform, int axis, const Legs& own, size_t digit);
  void finish(const spec::Transform& transform, int axis, const Legs& own, bool precedes_trip);
  void make_end_bins_real(const spec::Transform& transform);

  Axes& axes_;
  Job& job_;
  DType dtype_;
  const Lowering& lowering_;
  spec::Transform last_transform_;
  Legs last_legs_;
};

/// Whether the second transform undoes the first, apart from their scales.
bool undoes(const spec::Transform& second, const spec::Transform& first);

/// What the op's `norm` multiplies by.
long double scale_of(const spec::Transform& transform);

}  // namespace heddle

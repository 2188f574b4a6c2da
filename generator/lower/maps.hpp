// Lowers a `map` expression to steps.
//
// A costly part that varies along fewer axes than the whole becomes a step of that smaller shape:
//
//     x * cos(2 * pi * i1 / n1)   =>   %1 = map cos(2 * pi * i1 / n1) : [1, 1024]
//                                      %2 = %1 broadcast              : [batch, 1024]
//                                      %3 = map %0 * %2
//
// That changes nothing by itself. It lets later passes work the part out once, where that pays.
#pragma once

#include "generator/lower/axes.hpp"

namespace heddle {

/// Less is not worth a load in its place.
inline constexpr double kLeastHoistedInstructions = 12;
/// In a whole pipeline, since each may take a kernel and a pointer of its own.
inline constexpr int kMostHoisted = 64;

/// What the expressions of one op share.
struct MapScope {
  const spec::Pipeline& pipeline;
  Axes result;  ///< Of the result's shape, before any stacking.
  /// For each of the op's arguments that is read, a step whose axes are the result's, or have an extent of 1.
  std::vector<StepId> arguments;
  int& hoisted;  ///< So far.
};

/// Its type is that of the expression's kind of number.
Axes add_map(const spec::Expression& expression, MapScope scope);

}  // namespace heddle
